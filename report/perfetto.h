#pragma once

#include <string>

#include "core/results/timeline.h"

namespace orrery::report {

// The timeline in the JSON Trace Event Format, which Perfetto and chrome://tracing open. A rank class is a process,
// and a stream is a thread.
std::string perfetto_trace(const Timeline& timeline);

}  // namespace orrery::report
