#pragma once

#include <string>

#include "core/result.h"
#include "core/results/explanation.h"

namespace orrery::report {

// One HTML page that needs no other file. If its timeline is an excerpt, the page and a warning say what it leaves out.
std::string run_page(const Result& result, const Explanation& explanation, const Timeline& timeline,
                     Warnings& warnings);

}  // namespace orrery::report
