#pragma once

#include <vector>

#include "study/run/watch.h"
#include "study/sharding/costs.h"

namespace orrery::study::sharding {

// The plans that are worth simulating: the best of those proposed by closed-form costs, and TorchRec's. Of the network
// it reads only `Ports`. Throws a SettingError if the scenario allows no plan.
std::vector<Plan> shortlist(const Model& model, const Hardware& hardware, const MemoryTiers& tiers, const Watch& watch);

}  // namespace orrery::study::sharding
