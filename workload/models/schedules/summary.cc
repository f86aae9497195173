#include "workload/models/schedules/summary.h"

#include <algorithm>

namespace orrery::workload {

std::optional<StageSummary> summarise(const StageSchedule& schedule, const PipelineShape& shape, bool forward_only) {
  const std::size_t held = schedule.chunks.size();
  const auto exists = [&](int chunk) { return chunk >= 0 && chunk < shape.chunks(); };
  std::vector<std::size_t> places(static_cast<std::size_t>(shape.chunks()), held);
  for (std::size_t place = 0; place < held; ++place) {
    if (!exists(schedule.chunks[place])) return std::nullopt;
    places[static_cast<std::size_t>(schedule.chunks[place])] = place;
  }
  const auto place_of = [&](const Action& action) { return places[static_cast<std::size_t>(action.chunk)]; };

  StageSummary summary;
  const Action* first_backward = nullptr;
  const Action* last_backward = nullptr;
  const Action* fullest = nullptr;
  int under_way = 0;
  int most = 0;
  for (const Action& action : schedule.actions) {
    if (!exists(action.chunk) || place_of(action) == held) return std::nullopt;
    if (action.kind == ActionKind::input_gradient) summary.splits_backward = true;
    if (action.kind == ActionKind::backward || action.kind == ActionKind::input_gradient) {
      if (first_backward == nullptr) first_backward = &action;
      last_backward = &action;
      if (under_way > most) fullest = &action;
      most = std::max(most, under_way);
    }
    if (action.kind == ActionKind::forward) {
      ++under_way;
    } else if (action.kind != ActionKind::input_gradient) {
      --under_way;
    }
  }
  if (fullest == nullptr) return std::nullopt;

  summary.chunks = schedule.chunks;
  summary.all.resize(held);
  summary.first_chunk = place_of(schedule.actions.front());
  for (const Action& action : schedule.actions) {
    if (forward_only && action.kind != ActionKind::forward) continue;
    const std::size_t place = place_of(action);
    if (&action == first_backward) summary.first_backward = {summary.all, place, action.kind};
    if (&action == last_backward) summary.last_backward = {summary.all, place, action.kind};
    if (&action == fullest) summary.fullest = {summary.all, place, action.kind};
    ++summary.all[place][action.kind];
    summary.last_chunk = place;
    summary.last_kind = action.kind;
  }
  return summary;
}

}  // namespace orrery::workload
