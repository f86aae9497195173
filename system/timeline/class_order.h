#pragma once

#include <span>
#include <vector>

#include "system/timeline/critical_path.h"

namespace orrery::system {

// Every rank class, in the order in which a timeline that cannot hold them all should keep them:
//
//   1. the one with the most time on the critical path, and the one that holds the most memory;
//   2. a few stragglers, the most critical first;
//   3. in turn, the next most critical and the largest class of the next program, so that the ranks which are late can
//      be compared with typical ones;
//   4. the other stragglers, and then the rest, the largest first.
std::vector<RankClassId> classes_by_interest(const Recording& recording, std::span<const CriticalOp> path);

}  // namespace orrery::system
