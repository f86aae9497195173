#pragma once

#include <string>

#include "core/result.h"
#include "core/results/explanation.h"

namespace orrery::report {

// One HTML page that needs no other file.
std::string run_page(const Result& result, const Explanation& explanation, const Timeline& timeline);

}  // namespace orrery::report
