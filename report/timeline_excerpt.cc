#include "report/timeline_excerpt.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace orrery::report {
namespace {

// What the slices and samples of a timeline take of a budget.
class Sizes {
 public:
  Sizes(const Timeline& timeline, const TimelineBudget& budget) : budget_(budget) {
    for (const Label& label : timeline.labels) by_label_.push_back(budget.of_slice(label));
  }

  // Calls `visit(time, size)` for each slice and sample of a class.
  template <class Visit>
  void for_each_event(const Timeline::Ranks& ranks, const Visit& visit) const {
    for (const Timeline::Track& track : ranks.tracks) {
      if (!track.slices.empty()) visit(track.slices.front().start, budget_.of_track);
      for (const Timeline::Slice& slice : track.slices)
        visit(slice.start, by_label_[slice.label] + (slice.flow > slice.start ? budget_.of_wait : 0));
    }
    for (const Timeline::Sample<Bytes>& sample : ranks.memory) visit(sample.time, budget_.of_sample);
  }

  [[nodiscard]] std::size_t of(const Timeline::Ranks& ranks) const {
    std::size_t sum = budget_.of_track;
    for_each_event(ranks, [&](Time /*time*/, std::size_t size) { sum += size; });
    return sum;
  }

 private:
  const TimelineBudget& budget_;
  std::vector<std::size_t> by_label_;
};

// The time of the first event at which the sum of sizes passes `limit`, or else of the last.
template <class Iterator>
Time time_past(Iterator first, Iterator last, std::size_t limit) {
  std::size_t sum = 0;
  for (; first + 1 != last; ++first) {
    sum += first->second;
    if (sum > limit) break;
  }
  return first->first;
}

// Half of the budget goes to each end of the step.
Timeline::Gap gap_for(const Timeline& timeline, std::size_t classes, const Sizes& sizes, std::size_t total) {
  std::vector<std::pair<Time, std::size_t>> events;
  for (std::size_t index = 0; index < classes; ++index)
    sizes.for_each_event(timeline.classes[index],
                         [&](Time time, std::size_t size) { events.emplace_back(time, size); });
  std::ranges::sort(events);
  const Time first = time_past(events.begin(), events.end(), total / 2);
  const Time last = time_past(events.rbegin(), events.rend(), total / 2);
  return {std::min(first, last), std::max(first, last)};
}

// Within a track, slices are in order, so a gap takes one run of them: `count` from `first`.
struct RemovedSlices {
  Index first = 0;
  Index count = 0;
};

std::vector<RemovedSlices> remove_gap(Timeline::Ranks& ranks, Timeline::Gap gap, Index marker_label) {
  std::vector<RemovedSlices> removed;
  for (Timeline::Track& track : ranks.tracks) {
    const auto first = std::ranges::lower_bound(track.slices, gap.from, {}, &Timeline::Slice::start);
    const auto last = std::ranges::upper_bound(track.slices, gap.to, {}, &Timeline::Slice::start);
    removed.push_back({static_cast<Index>(first - track.slices.begin()), static_cast<Index>(last - first)});
    track.slices.erase(first, last);
  }
  // The sample at time 0 stays, so that memory always has a value.
  std::erase_if(ranks.memory, [&](const Timeline::Sample<Bytes>& sample) {
    return sample.time.ps > 0 && sample.time >= gap.from && sample.time <= gap.to;
  });
  ranks.tracks.push_back({"left out", {{gap.from, gap.from, gap.to, marker_label, no_index, false}}});
  return removed;
}

}  // namespace

Timeline excerpt(const Timeline& timeline, const TimelineBudget& budget) {
  const Sizes sizes(timeline, budget);
  Timeline kept{.end = timeline.end,
                .labels = timeline.labels,
                .tiers = timeline.tiers,
                .all_classes = timeline.all_classes,
                .all_ranks = timeline.all_ranks};
  std::size_t used = 0;
  for (const Timeline::Ranks& ranks : timeline.classes) {
    const std::size_t size = sizes.of(ranks);
    const bool is_needed = kept.classes.size() < budget.least_classes;
    if (kept.classes.size() == budget.most_classes || (!is_needed && used + size > budget.total)) break;
    used += size;
    kept.classes.push_back(ranks);
  }

  std::vector<std::vector<RemovedSlices>> removed;  // by class and track
  if (used > budget.total) {
    const Timeline::Gap gap = gap_for(timeline, kept.classes.size(), sizes, budget.total);
    const auto marker = static_cast<Index>(kept.labels.size());
    kept.gap = gap;
    kept.labels.push_back({"operations left out", Activity::idle});
    for (Timeline::Ranks& ranks : kept.classes) removed.push_back(remove_gap(ranks, gap, marker));
  }

  const auto new_address = [&](Timeline::Address address) -> std::optional<Timeline::Address> {
    if (address.ranks >= kept.classes.size()) return std::nullopt;
    const RemovedSlices run = removed.empty() ? RemovedSlices{} : removed[address.ranks][address.track];
    if (address.slice < run.first) return address;
    if (address.slice < run.first + run.count) return std::nullopt;
    return Timeline::Address{address.ranks, address.track, address.slice - run.count};
  };
  for (const Timeline::Message& message : timeline.messages) {
    const std::optional<Timeline::Address> send = new_address(message.send);
    const std::optional<Timeline::Address> receive = new_address(message.receive);
    if (send && receive) kept.messages.push_back({*send, *receive});
  }
  return kept;
}

std::string what_is_left_out(const Timeline& timeline, std::size_t classes) {
  std::string text;
  if (classes < timeline.all_classes) {
    std::int64_t ranks = 0;
    for (std::size_t index = 0; index < classes; ++index) ranks += timeline.classes[index].size;
    text = fmt::format(
        "It shows {} of the {} rank classes, which stand for {} of the {} ranks. The most critical and the fullest "
        "come first, then stragglers and typical ranks.",
        with_commas(static_cast<std::int64_t>(classes)), with_commas(static_cast<std::int64_t>(timeline.all_classes)),
        with_commas(ranks), with_commas(timeline.all_ranks));
  }
  if (timeline.gap) {
    text += fmt::format("{}It leaves out the operations that start from {} to {} of the step's {}.",
                        text.empty() ? "" : " ", rounded(timeline.gap->from), rounded(timeline.gap->to),
                        rounded(timeline.end));
  }
  return text;
}

}  // namespace orrery::report
