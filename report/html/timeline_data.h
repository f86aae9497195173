#pragma once

#include "core/results/timeline.h"
#include "core/value.h"

namespace orrery::report {

// What timeline_data.js unpacks: every operation of the timeline's first classes, as many as keep a page small and
// quick. They are listed in `classes`.
Value packed(const Timeline& timeline);

}  // namespace orrery::report
