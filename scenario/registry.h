#pragma once

#include <vector>

#include "network/backend.h"
#include "network/fabric.h"
#include "system/collectives/schedule.h"
#include "workload/workload.h"

namespace orrery::scenario {

// What a scenario may name. To extend Orrery, add to `built_in()` and pass that.
struct Registry {
  std::vector<network::BackendKind> backends;
  std::vector<network::TierKind> tiers;
  std::vector<system::Algorithm> algorithms;
  std::vector<workload::WorkloadKind> workloads{};
  std::vector<workload::ScheduleKind> schedules{};

  static Registry built_in();

  [[nodiscard]] workload::Kinds workload_kinds() const { return {workloads, schedules}; }
};

}  // namespace orrery::scenario
