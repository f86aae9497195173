#pragma once

#include <vector>

#include "core/results/explanation.h"
#include "system/timeline/recorder.h"

namespace orrery::system {

struct LinkLoads {
  std::vector<TierUse> tiers;
  std::vector<LinkUse> busiest;
  std::vector<Timeline::TierLoad> over_time;
};

// Routes all of a recording's traffic again, over every link, whatever the backend needed. The totals are exact. Over
// time, a transfer's bytes are spread evenly from its start to its end.
LinkLoads link_loads(const Recording& recording);

}  // namespace orrery::system
