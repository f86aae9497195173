#pragma once

#include <array>
#include <optional>
#include <vector>

#include "workload/models/schedules/schedule.h"

namespace orrery::workload {

inline constexpr std::size_t action_kinds = 4;
template <class T>
struct ByActionKind {
  std::array<T, action_kinds> items{};

  T& operator[](ActionKind kind) { return items[static_cast<std::size_t>(kind)]; }
  const T& operator[](ActionKind kind) const { return items[static_cast<std::size_t>(kind)]; }
};

// One stage's schedule, counted at a few moments. Its size does not grow with the micro-batches.
struct StageSummary {
  // How often each of the stage's chunks has run each kind of action.
  using Counts = std::vector<ByActionKind<int>>;
  // Just before an action.
  struct Moment {
    Counts done;
    std::size_t chunk;  // the action's, as a place in `chunks`
    ActionKind kind;
  };

  std::vector<int> chunks;
  Counts all;
  std::size_t first_chunk = 0;  // of the first action and of the last, as places in `chunks`
  std::size_t last_chunk = 0;
  ActionKind last_kind = ActionKind::forward;
  bool splits_backward = false;
  // Each of these is a backward pass or an input gradient. A stage that only runs forward has none.
  std::optional<Moment> first_backward;
  std::optional<Moment> last_backward;
  std::optional<Moment> fullest;  // with the most passes under way
};

// Nothing if the stage names a chunk that it cannot have, or has no work: checking the whole pipeline will say why.
std::optional<StageSummary> summarise(const StageSchedule& schedule, const PipelineShape& shape, bool forward_only);

}  // namespace orrery::workload
