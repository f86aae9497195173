#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "workload/traces/kineto/nccl_op.h"

namespace orrery::workload::kineto {

using Nanos = std::int64_t;

// A stretch of time on a host thread or a device stream.
struct Span {
  Nanos start = 0;
  Nanos end = 0;
  TrackId track{};
  NameId name{};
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
  NcclOpId nccl_op{};
  bool is_kernel = false;
};

// The host's account of the NCCL operation that it launches meanwhile.
struct NcclRange : Span {
  NcclOpId nccl_op{};
};

struct StepSpan : Span {
  std::int64_t number = 0;
};

// What a replay needs of one rank's PyTorch profiler trace, in the order of the file.
struct Trace {
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  Nanos base = 0;                 // what its times count from
  std::deque<std::string> names;  // by NameId
  IdVector<TrackId, std::string> tracks;
  IdVector<ProcessGroupId, ProcessGroup> groups;
  IdVector<NcclOpId, NcclOp> nccl_ops;
  std::vector<StepSpan> steps;
  std::vector<Span> operators;  // without most of those that lie inside another
  std::vector<Call> calls;
  std::vector<Activity> activities;
  std::vector<NcclRange> nccl_ranges;
};

// Nothing if the file holds no trace events. Errors are InputErrors that name the file.
std::optional<Trace> read_trace(const std::string& path);

}  // namespace orrery::workload::kineto
