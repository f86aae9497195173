#pragma once

#include <string>

#include "core/result.h"
#include "core/results/explanation.h"

namespace orrery::report {

// What `orrery explain` prints.
std::string explanation_text(const Result& result, const Explanation& explanation);

}  // namespace orrery::report
