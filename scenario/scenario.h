#pragma once

#include <memory>
#include <vector>

#include "network/network.h"
#include "scenario/costs.h"
#include "scenario/registry.h"
#include "system/settings.h"
#include "workload/workload.h"

namespace orrery::scenario {

inline constexpr int scenario_format_version = 1;

// A document whose keys have all been checked.
struct Scenario {
  int accelerators = 0;
  std::shared_ptr<const workload::Workload> workload;
  system::Settings system;
  network::Settings network;
  Value resolved;  // with defaults filled in and paths absolute; it reads back to the same scenario
  Warnings warnings{};
  std::optional<Costs> costs{};
};

// A `sweep` or `search` section is checked and set aside. If the rest is no scenario without it, its first point is
// read.
Scenario read_scenario(const Value& document, const Registry& registry = Registry::built_in());

// Every key that a scenario may hold.
std::vector<KeyEntry> scenario_keys();

// The error, with the file and line of its key in front.
InputError located(const SettingError& error, const Value& document);

}  // namespace orrery::scenario
