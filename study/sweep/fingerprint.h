#pragma once

#include <cstdint>

#include "scenario/space.h"

namespace orrery::study {

// A hash of all that a sweep's rows depend on: this release, the scenario, the points, and the contents of the files
// that they name. Comments, and the folder that it is run from, do not count.
std::uint64_t fingerprint(const Value& base, const scenario::Space& space);

}  // namespace orrery::study
