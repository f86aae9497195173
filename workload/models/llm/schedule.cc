#include "workload/models/llm/schedule.h"

#include <algorithm>

namespace orrery::workload::llm {
namespace {

// Micro-batches go through a stage's chunks in rounds (Narayanan et al., 2021). A round holds one for each stage, or
// a few more where they do not divide evenly.
int round_count(const Settings& settings, const Layout& layout) {
  if (settings.parallel.schedule == PipelineSchedule::gpipe) return 1;
  return std::max(1, layout.micro_batches / layout.pipeline);
}

// The first `count` forward passes. Backward passes come in the same order, with the chunks reversed.
std::vector<Action> forward_order(const Settings& settings, const Layout& layout, int count) {
  const int rounds = round_count(settings, layout);
  std::vector<Action> order;
  for (int round = 0, first = 0; std::ssize(order) < count; ++round) {
    const int size = layout.micro_batches / rounds + (round < layout.micro_batches % rounds ? 1 : 0);
    for (int chunk = 0; chunk < layout.virtual_stages; ++chunk) {
      for (int i = 0; i < size; ++i) order.push_back({Direction::forward, chunk, first + i});
    }
    first += size;
  }
  order.resize(static_cast<std::size_t>(count));
  return order;
}

// Forward passes before the first backward one.
int lead(const Settings& settings, const Layout& layout, int stage) {
  const int total = layout.micro_batches * layout.virtual_stages;
  if (settings.parallel.schedule == PipelineSchedule::gpipe) return total;
  const int later_stages = layout.pipeline - 1 - stage;
  if (layout.virtual_stages == 1) return std::min(total, later_stages + 1);
  const int rounds = round_count(settings, layout);
  const int largest_round = (layout.micro_batches + rounds - 1) / rounds;
  return std::min(total, 2 * later_stages + (layout.virtual_stages - 1) * largest_round + 1);
}

}  // namespace

std::vector<Action> stage_schedule(const Settings& settings, const Layout& layout, int stage) {
  const int total = layout.micro_batches * layout.virtual_stages;
  std::vector<Action> forward = forward_order(settings, layout, total);
  if (settings.forward_only) return forward;
  // ZB-H1 (Qi et al., 2023): stage s puts off each weight pass by s turns, and so has work while the pipeline drains.
  const bool splits = settings.parallel.schedule == PipelineSchedule::zero_bubble;
  const int ahead = lead(settings, layout, stage);
  std::vector<Action> actions(forward.begin(), forward.begin() + ahead);
  const auto add = [&](Direction direction, int turn) {
    if (turn < 0 || turn >= total) return;
    const Action& pass = forward[static_cast<std::size_t>(turn)];
    const int chunk = direction == Direction::forward ? pass.chunk : layout.virtual_stages - 1 - pass.chunk;
    actions.push_back({direction, chunk, pass.micro_batch});
  };
  for (int turn = 0; turn < total + stage; ++turn) {
    add(Direction::backward, turn);
    if (splits) add(Direction::weights, turn - stage);
    add(Direction::forward, turn + ahead);
  }
  return actions;
}

std::vector<int> passes_in_flight(const Settings& settings, const Layout& layout, int stage) {
  std::vector<int> passes(static_cast<std::size_t>(layout.virtual_stages));
  for (const Action& action : forward_order(settings, layout, lead(settings, layout, stage))) {
    ++passes[static_cast<std::size_t>(action.chunk)];
  }
  return passes;
}

}  // namespace orrery::workload::llm
