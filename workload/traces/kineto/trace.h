#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "workload/traces/kineto/transfer.h"

namespace orrery::workload::kineto {

using Nanos = std::int64_t;

// A stretch of time on a host thread or a device stream.
struct Span {
  Nanos start = 0;
  Nanos end = 0;
  Index track = 0;  // in Trace::tracks
  Index name = 0;   // in Trace::names
};

enum class CallKind : std::uint8_t {
  launch,
  copy,         // returns when the copy is done
  queued_copy,  // does so only if pageable memory is involved
  stream_wait,  // makes one stream wait for another; the trace names neither
  stream_sync,
  event_sync,
  device_sync,
};

// A call to the CUDA or HIP runtime.
struct Call : Span {
  std::uint64_t correlation = 0;  // shared with what it launches
  CallKind kind = CallKind::launch;
};

// A kernel, a copy or a fill.
struct Activity : Span {
  std::uint64_t correlation = 0;
  Index transfer = no_index;  // in Trace::transfers
  bool is_kernel = false;
};

// The host's account of the NCCL operation that it launches meanwhile.
struct Note : Span {
  Index transfer = no_index;
};

struct StepSpan : Span {
  std::int64_t number = 0;
};

// What a replay needs of one rank's PyTorch profiler trace, in the order of the file.
struct Trace {
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  Nanos base = 0;  // what its times count from
  std::deque<std::string> names;
  std::vector<std::string> tracks;
  std::vector<ProcessGroup> groups;
  std::vector<Transfer> transfers;
  std::vector<StepSpan> steps;
  std::vector<Span> operators;  // without most of those that lie inside another
  std::vector<Call> calls;
  std::vector<Activity> activities;
  std::vector<Note> notes;
};

// Nothing if the file holds no trace events. Errors are InputErrors that name the file.
std::optional<Trace> read_trace(const std::string& path);

}  // namespace orrery::workload::kineto
