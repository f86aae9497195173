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
  Span whole{never, -never, no_index};
  const auto cover = [&](const auto& spans, bool on_host) {
    for (const Span& span : spans) {
      if (on_host && whole.track == no_index) whole.track = span.track;
      whole.start = std::min(whole.start, span.start);
      whole.end = std::max(whole.end, on_host ? span.end : span.start);
    }
  };
  cover(trace.operators, true);
  cover(trace.calls, true);
  cover(trace.notes, true);
  cover(trace.activities, false);
  if (whole.start == never) throw InputError("holds no operators or kernels, so it is not a PyTorch profiler trace.");
  if (whole.track == no_index) {
    whole.track = static_cast<Index>(trace.tracks.size());
    trace.tracks.emplace_back("host");
  }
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
  std::vector<Nanos> busy_until(tracks);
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
  std::unordered_map<std::uint64_t, Index> own_calls;
  for (Index i = 0; i < step.calls.size(); ++i) own_calls.emplace(step.calls[i].correlation, i);
  std::unordered_set<std::uint64_t> earlier_calls;
  for (const Call& call : trace.calls) {
    if (call.start < window.start) earlier_calls.insert(call.correlation);
  }
  own_calls.erase(0);
  earlier_calls.erase(0);
  std::vector<Nanos> first_own(trace.tracks.size(), -never);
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

// For each call, the notes on its thread that are open when it starts, outermost first.
std::vector<std::vector<Index>> notes_of_calls(const std::vector<Note>& notes, const Step& step) {
  std::vector<std::vector<Index>> found(step.calls.size());
  std::vector<std::vector<Index>> open(step.tracks.size());
  Index next = 0;
  for (Index i = 0; i < found.size(); ++i) {
    const Call& call = step.calls[i];
    for (; next < notes.size() && notes[next].start <= call.start; ++next) open[notes[next].track].push_back(next);
    std::erase_if(open[call.track], [&](Index note) { return notes[note].end < call.start; });
    found[i] = open[call.track];
  }
  return found;
}

// Newer traces describe an operation on its kernel, and older ones only on the host. A kernel's name can mislead.
void describe_transfers(const Trace& trace, const Span& window, Step& step) {
  const std::vector<Note> notes = within(trace.notes, window);
  const std::vector<std::vector<Index>> open = notes_of_calls(notes, step);
  std::vector<bool> is_used(notes.size());
  for (Launched& activity : step.activities) {
    if (activity.transfer == no_index) continue;
    Transfer transfer = trace.transfers[activity.transfer];
    for (const Index note : activity.call == no_index ? std::vector<Index>() : open[activity.call]) {
      const Transfer& noted = trace.transfers[notes[note].transfer];
      if (transfer.group == no_index) transfer = {noted.op ? noted.op : transfer.op, transfer.bytes, noted.group};
      if (!transfer.bytes && !is_used[note]) transfer.bytes = noted.bytes;
      is_used[note] = true;
    }
    activity.transfer = static_cast<Index>(step.transfers.size());
    step.transfers.push_back(transfer);
  }
  // The waits that NCCL makes around its own launch say nothing about the thread's next kernel.
  for (Index i = 0; i < open.size(); ++i) {
    if (step.calls[i].kind == CallKind::stream_wait && !open[i].empty()) step.calls[i].kind = CallKind::launch;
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
  step.measured = step.length = window.end - window.start;
  step.main_thread = window.track;
  step.names.assign(trace.names.begin(), trace.names.end());
  step.tracks = trace.tracks;
  step.groups = trace.groups;
  step.operators = within(trace.operators, window);
  keep_outermost(step.operators, step.tracks.size());
  step.calls = within(trace.calls, window);
  find_activities(trace, window, step);
  describe_transfers(trace, window, step);
  const Nanos lag = step.earlier_ends.empty() ? 0 : step.earlier_ends.back();
  for (const Launched& activity : step.activities) step.measured = std::max(step.measured, activity.end - lag);
  return step;
}

}  // namespace orrery::workload::kineto
