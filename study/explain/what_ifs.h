#pragma once

#include <vector>

#include "core/results/explanation.h"

namespace orrery::study {

// The improvements that a resolved scenario has room for. Their step times are left to the caller.
std::vector<WhatIf> possible_what_ifs(const Value& scenario);

// The scenario with a what-if's changes.
Value changed(Value scenario, const WhatIf& what_if);

}  // namespace orrery::study
