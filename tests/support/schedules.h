#pragma once

#include "scenario/registry.h"

namespace orrery::test {

// The built-in registry, and two schedules of other shapes:
// - `zb_v`: ZB-V (Qi et al., 2024), in which each stage holds a chunk on the way down and one on the way back up;
// - `two_way`: half of the micro-batches enter at each end, and each half runs as under GPipe.
scenario::Registry with_more_schedules();

}  // namespace orrery::test
