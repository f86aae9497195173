#pragma once

#include <optional>
#include <vector>

#include "core/progress.h"
#include "study/sharding/costs.h"

namespace orrery::study::sharding {

// The fewest accelerators, no fewer than the hardware's and otherwise in whole hosts, for which a bisection finds a
// plan that fits. None if `most_accelerators_tried` are too few.
std::optional<int> accelerators_needed(const Settings& settings, const std::vector<Table>& tables,
                                       const Hardware& hardware, const Progress& progress);

}  // namespace orrery::study::sharding
