#pragma once

#include "network/network.h"
#include "scenario/scenario.h"
#include "system/settings.h"
#include "workload/workload.h"

namespace orrery::study {

using scenario::Scenario;

// The network that a scenario describes, with room for its placement.
network::Network build_network(const Scenario& scenario);

// Some accelerators of a scenario's system and network.
struct Hardware {
  int accelerators;
  const system::Settings& system;
  const network::Network& network;
};

// What a workload may know of it. This lends no shard planner: `prepare`, in run.h, does.
workload::Cluster cluster_of(const Hardware& hardware);

}  // namespace orrery::study
