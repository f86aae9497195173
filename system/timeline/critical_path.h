#pragma once

#include <span>
#include <vector>

#include "core/results/explanation.h"
#include "system/timeline/labels.h"

namespace orrery::system {

// An operation on the critical path, and how much of the step it accounts for.
struct Leg {
  OpRef op;
  Time time;
};

// From the end of the step back to its start. The times sum to the step time, and none is zero.
std::vector<Leg> critical_legs(const Recording& recording);

CriticalPath group_legs(std::span<const Leg> legs, Labels& labels);

// The longest waits of one rank class for another.
std::vector<Wait> longest_waits(const Recording& recording, Labels& labels);

}  // namespace orrery::system
