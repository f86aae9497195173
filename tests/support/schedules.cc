#include "tests/support/schedules.h"

#include <algorithm>
#include <array>

namespace orrery::test {
namespace {

using workload::ActionKind;
using workload::PipelineShape;
using workload::StageSchedule;
using enum workload::ActionKind;

// The order is that of PyTorch's ScheduleZBVZeroBubble.
StageSchedule zb_v(const PipelineShape& shape, int stage) {
  if (shape.virtual_stages != 2) throw InputError("needs two virtual stages.");
  StageSchedule schedule{.chunks = {stage, shape.chunks() - 1 - stage}};
  const int micro_batches = std::max(shape.micro_batches, 2 * shape.stages - 1);
  std::array<std::array<int, 4>, 2> done{};
  const auto count = [&](ActionKind kind, std::size_t side) -> int& {
    return done[side][static_cast<std::size_t>(kind)];
  };
  const auto repeat = [&](int times, std::initializer_list<std::pair<ActionKind, std::size_t>> actions) {
    for (int time = 0; time < times; ++time) {
      for (const auto& [kind, side] : actions) {
        if (count(kind, side) < shape.micro_batches)
          schedule.actions.push_back({kind, schedule.chunks[side], count(kind, side)});
        ++count(kind, side);
      }
    }
  };
  constexpr std::size_t down = 0;
  constexpr std::size_t up = 1;
  const int left = shape.stages - stage;
  repeat(2 * left - 1, {{forward, down}});
  repeat(stage, {{forward, up}, {forward, down}});
  repeat(left, {{forward, up}, {input_gradient, up}, {weight_gradient, up}});
  repeat(micro_batches - shape.stages, {{forward, down},
                                        {input_gradient, down},
                                        {weight_gradient, down},
                                        {forward, up},
                                        {input_gradient, up},
                                        {weight_gradient, up}});
  repeat(stage, {{input_gradient, down}, {input_gradient, up}});
  repeat(left, {{input_gradient, down}, {weight_gradient, down}});
  repeat(stage, {{weight_gradient, up}});
  repeat(stage, {{weight_gradient, down}});
  return schedule;
}

StageSchedule two_way(const PipelineShape& shape, int stage) {
  if (shape.virtual_stages != 1 || shape.stages % 2 != 0 || shape.micro_batches % 2 != 0) {
    throw InputError("needs one virtual stage, and even numbers of stages and micro-batches.");
  }
  StageSchedule schedule{.chunks = {stage, shape.stages - 1 - stage}};
  const int half = shape.micro_batches / 2;
  const auto run_half = [&](ActionKind kind, std::size_t side) {
    for (int i = 0; i < half; ++i) schedule.actions.push_back({kind, schedule.chunks[side], side == 0 ? i : half + i});
  };
  const std::size_t nearer = stage < shape.stages / 2 ? 0 : 1;
  run_half(forward, nearer);
  run_half(forward, 1 - nearer);
  run_half(backward, 1 - nearer);
  run_half(backward, nearer);
  return schedule;
}

}  // namespace

scenario::Registry with_more_schedules() {
  scenario::Registry registry = scenario::Registry::built_in();
  registry.schedules.push_back({"zb_v", zb_v});
  registry.schedules.push_back({"two_way", two_way});
  return registry;
}

}  // namespace orrery::test
