#pragma once

#include "core/result.h"
#include "core/results/explanation.h"

namespace orrery::report {

// The result with its explanation, as `explain --json` writes them.
Value to_value(const Result& result, const Explanation& explanation);

}  // namespace orrery::report
