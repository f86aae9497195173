#include "workload/traces/kineto/step.h"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "core/error.h"

namespace orrery::workload::kineto {
namespace {

constexpr Nanos never = std::numeric_limits<Nanos>::max();
constexpr Nanos longest_step = Nanos{86'400} * 1'000'000'000;

// From the first event to the last, on the first thread.
Span whole_of(Trace& trace) {
  Span whole{never, -never};
  const auto cover = [&](const auto& spans, bool on_host) {
    for (const Span& span : spans) {
      if (on_host && !whole.track.exists()) whole.track = span.track;
      whole.start = std::min(whole.start, span.start);
      whole.end = std::max(whole.end, on_host ? span.end : span.start);
    }
  };
  cover(trace.operators, true);
  cover(trace.calls, true);
  cover(trace.nccl_ranges, true);
  cover(trace.activities, false);
  if (whole.start == never) throw InputError("holds no operators or kernels, so it is not a PyTorch profiler trace.");
  if (!whole.track.exists()) whole.track = trace.tracks.add("host");
  return whole;
}

// Appends a span with its times counted from the window's start.
template <class Kind>
Kind& append(std::vector<Kind>& spans, Kind span, const Span& window) {
  if (span.end - window.start > longest_step) throw InputError("has a step that passes the limit of one day.");
  span.start = std::max<Nanos>(span.start - window.start, 0);
  span.end = std::max(span.end - window.start, span.start);
  return spans.emplace_back(span);
}

// Those that start in the window, in order of start, and the longer first.
template <class Kind>
std::vector<Kind> within(const std::vector<Kind>& all, const Span& window) {
  std::vector<Kind> spans;
  for (Kind span : all) {
    if (span.start < window.start || span.start >= window.end) continue;
    span.end = std::min(span.end, window.end);
    append(spans, span, window);
  }
  std::ranges::stable_sort(spans, {}, [](const Span& span) { return std::pair(span.start, -span.end); });
  return spans;
}

void keep_outermost(std::vector<Span>& operators, std::size_t tracks) {
  IdVector<TrackId, Nanos> busy_until(tracks);
  std::vector<Span> outermost;
  for (const Span& span : operators) {
    if (span.start < busy_until[span.track]) continue;
    busy_until[span.track] = span.end;
    outermost.push_back(span);
  }
  operators = std::move(outermost);
}

// Device work belongs to the step that launched it, whenever it runs.
void find_activities(const Trace& trace, const Span& window, Step& step) {
  std::unordered_map<std::uint64_t, CallId> own_calls;
  for (const CallId call : step.calls.ids()) own_calls.emplace(step.calls[call].correlation, call);
  std::unordered_set<std::uint64_t> earlier_calls;
  for (const Call& call : trace.calls) {
    if (call.start < window.start) earlier_calls.insert(call.correlation);
  }
  own_calls.erase(0);
  earlier_calls.erase(0);
  IdVector<TrackId, Nanos> first_own(trace.tracks.size(), -never);
  for (const Activity& activity : trace.activities) {
    Nanos& first = first_own[activity.track];
    if (own_calls.contains(activity.correlation) && (first == -never || activity.start < first)) first = activity.start;
  }
  for (const Activity& activity : trace.activities) {
    if (const auto call = own_calls.find(activity.correlation); call != own_calls.end()) {
      append(step.activities, {activity, call->second}, window);
    } else if (activity.start < std::max(window.start, first_own[activity.track]) ||
               earlier_calls.contains(activity.correlation)) {
      if (activity.end > window.start) step.earlier_ends.push_back(activity.end - window.start);
    } else if (activity.start <= window.end) {
      append(step.activities, {activity}, window);
    }
  }
  std::ranges::stable_sort(step.activities, {}, &Span::start);
  std::ranges::sort(step.earlier_ends);
}

// For each call, the ranges on its thread that are open when it starts, outermost first.
IdVector<CallId, std::vector<Index>> ranges_of_calls(const std::vector<NcclRange>& ranges, const Step& step) {
  IdVector<CallId, std::vector<Index>> found(step.calls.size());
  IdVector<TrackId, std::vector<Index>> open(step.tracks.size());
  Index next = 0;
  for (const CallId id : step.calls.ids()) {
    const Call& call = step.calls[id];
    for (; next < ranges.size() && ranges[next].start <= call.start; ++next) open[ranges[next].track].push_back(next);
    std::erase_if(open[call.track], [&](Index range) { return ranges[range].end < call.start; });
    found[id] = open[call.track];
  }
  return found;
}

// Newer traces describe an operation on its kernel, and older ones only on the host. A kernel's name can mislead.
void describe_nccl_ops(const Trace& trace, const Span& window, Step& step) {
  const std::vector<NcclRange> ranges = within(trace.nccl_ranges, window);
  const IdVector<CallId, std::vector<Index>> open = ranges_of_calls(ranges, step);
  std::vector<bool> is_used(ranges.size());
  for (Launched& activity : step.activities) {
    if (!activity.nccl_op.exists()) continue;
    NcclOp nccl_op = trace.nccl_ops[activity.nccl_op];
    for (const Index range : !activity.call.exists() ? std::vector<Index>() : open[activity.call]) {
      const NcclOp& on_host = trace.nccl_ops[ranges[range].nccl_op];
      if (!nccl_op.group.exists()) nccl_op = {on_host.op ? on_host.op : nccl_op.op, nccl_op.bytes, on_host.group};
      if (!nccl_op.bytes && !is_used[range]) nccl_op.bytes = on_host.bytes;
      is_used[range] = true;
    }
    activity.nccl_op = step.nccl_ops.add(nccl_op);
  }
  // The waits that NCCL makes around its own launch say nothing about the thread's next kernel.
  for (const CallId id : step.calls.ids()) {
    if (step.calls[id].kind == CallKind::stream_wait && !open[id].empty()) step.calls[id].kind = CallKind::launch;
  }
}

}  // namespace

std::optional<Step> cut_step(Trace trace, std::optional<std::int64_t> number) {
  const auto chosen = number ? std::ranges::find(trace.steps, *number, &StepSpan::number)
                             : std::ranges::min_element(trace.steps, {}, &StepSpan::number);
  if (number && chosen == trace.steps.end()) return std::nullopt;
  const Span window = trace.steps.empty() ? whole_of(trace) : *chosen;
  if (window.end - window.start > longest_step) throw InputError("has a step that passes the limit of one day.");
  Step step;
  step.rank = trace.rank;
  step.world_size = trace.world_size;
  if (!trace.steps.empty()) step.number = chosen->number;
  step.origin = trace.base + window.start;
  step.length = window.end - window.start;
  step.measured = step.length;
  step.main_thread = window.track;
  step.names.assign(trace.names.begin(), trace.names.end());
  step.tracks = trace.tracks;
  step.groups = trace.groups;
  step.operators = within(trace.operators, window);
  keep_outermost(step.operators, step.tracks.size());
  const std::vector<Call> calls = within(trace.calls, window);
  step.calls.assign(calls.begin(), calls.end());
  find_activities(trace, window, step);
  describe_nccl_ops(trace, window, step);
  const Nanos lag = step.earlier_ends.empty() ? 0 : step.earlier_ends.back();
  for (const Launched& activity : step.activities) step.measured = std::max(step.measured, activity.end - lag);
  return step;
}

}  // namespace orrery::workload::kineto
