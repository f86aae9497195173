#pragma once

#include "core/results/timeline.h"
#include "core/value.h"

namespace orrery::report {

// As much of a timeline as a page can draw quickly.
Timeline excerpt_for_page(const Timeline& timeline);

// What timeline_data.js unpacks: every operation of the timeline's first classes, as many as keep a page small.
// They are listed in `classes`.
Value packed(const Timeline& timeline);

}  // namespace orrery::report
