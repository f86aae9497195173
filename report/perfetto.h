#pragma once

#include <string>

#include "core/error.h"
#include "core/results/timeline.h"

namespace orrery::report {

inline constexpr Bytes max_trace_size = 32_MB;

// The timeline in the JSON Trace Event Format, which Perfetto and chrome://tracing open. A rank class is a process,
// and a stream is a thread.
// To stay within about `max_trace_size` it may be an excerpt. The file and a warning then say what it leaves out.
std::string perfetto_trace(const Timeline& timeline, Warnings& warnings);

}  // namespace orrery::report
