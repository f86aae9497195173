#pragma once

// A viewer can open only so much. An excerpt keeps a timeline's first classes, which matter most, for as long as they
// fit a budget. If even a few do not fit, it keeps the start and the end of their step, where a pipeline fills and
// drains, and leaves out the middle.

#include <cstddef>
#include <functional>
#include <string>

#include "core/results/timeline.h"

namespace orrery::report {

// Sizes are in any one unit, such as bytes of the file.
struct TimelineBudget {
  std::size_t total;
  std::size_t least_classes;  // these are kept even at the cost of the step's middle
  std::size_t most_classes;
  std::function<std::size_t(const Label&)> of_slice;
  std::size_t of_wait;    // more for a slice that waits for its peers
  std::size_t of_sample;  // of memory
  std::size_t of_track;
};

// If it leaves out the middle of the step, each class gains a track with one slice that covers that time.
Timeline excerpt(const Timeline& timeline, const TimelineBudget& budget);

// What a view of the timeline's first `classes` lacks, in sentences. Empty if it lacks nothing.
std::string what_is_left_out(const Timeline& timeline, std::size_t classes);

}  // namespace orrery::report
