#pragma once

#include <memory>
#include <string>
#include <vector>

#include "network/backend.h"
#include "network/faults.h"
#include "network/tiers.h"

namespace orrery::network {

// A scenario's `network` section.
struct Settings {
  BackendKind backend;
  BackendMaker make_backend;  // if the backend declares keys
  std::vector<Tier> tiers;
  Routing routing;
  std::vector<Fault> faults;
};

void declare(Fields& fields, Settings& settings, const std::vector<BackendKind>& backends,
             const std::vector<TierKind>& tier_kinds);

struct Network {
  std::unique_ptr<Topology> topology;
  std::vector<int> tier_sizes;
  BackendKind backend;  // its `make` is always set
};

Network build(const Settings& settings, int accelerators);

}  // namespace orrery::network
