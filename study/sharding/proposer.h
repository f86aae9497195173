#pragma once

#include <optional>
#include <vector>

#include "study/sharding/costs.h"
#include "study/sharding/placer.h"

namespace orrery::study::sharding {

struct Proposal {
  Plan plan;
  std::optional<Kind> family;  // the one way that it splits tables, if it keeps to one
  double estimate = 0;
  double shortfall = 0;
};

// The plan that packs memory best, or the first found that fits.
Proposal tightest_plan(const Model& model, const Tiers& tiers, const Costs& costs);

// Plans of many sorts that fit, or if there is none, the one that comes nearest.
std::vector<Proposal> propose(const Model& model, const Tiers& tiers, const Costs& costs);

}  // namespace orrery::study::sharding
