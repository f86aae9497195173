#pragma once

#include "core/result.h"

namespace orrery::report {

inline constexpr int result_format_version = 1;

// The result as `--json` writes it.
Value to_value(const Result& result);
// Its part that tells of the step itself: from `accelerators` to the workload's figures.
Value measurements(const Result& result);

}  // namespace orrery::report
