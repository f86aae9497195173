#pragma once

#include "system/fold/fold.h"
#include "workload/outline.h"

namespace orrery::system {

// What no simulation of this job can beat, found without one. The time is the greatest of three:
// - its longest path, if each operation had its device and its links to itself;
// - the work of its busiest stream;
// - the bytes on its busiest link, at that link's bandwidth.
// The memory is what some stream's own order forces a rank to hold at once.
workload::Bounds job_bounds(const PlacedJob& placed, const FoldedJob& folded);

}  // namespace orrery::system
