#pragma once

#include <optional>
#include <vector>

#include "study/run/watch.h"
#include "study/sharding/costs.h"
#include "study/sharding/partitioner.h"

namespace orrery::study::sharding {

struct Proposal {
  Plan plan;
  std::optional<Kind> family;  // the one way that it splits tables, if it keeps to one
  double estimate = 0;
  double shortfall = 0;
};

// The plan that packs memory best, or the first found that fits. It lies within one of `steps`.
Proposal tightest_plan(const Model& model, const MemoryTiers& tiers, const Costs& costs, const StepCounter& steps);

// Plans of many sorts that fit, or if there is none, the one that comes nearest.
std::vector<Proposal> propose(const Model& model, const MemoryTiers& tiers, const Costs& costs,
                              const Progress& progress);

}  // namespace orrery::study::sharding
