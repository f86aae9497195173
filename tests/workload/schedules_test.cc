#include <gmock/gmock.h>

#include "tests/support/scenarios.h"
#include "workload/models/schedules/kinds.h"
#include "workload/models/schedules/pipeline.h"

namespace orrery::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using workload::Action;
using workload::ActionKind;
using workload::Pipeline;
using workload::PipelineShape;
using workload::StageSchedule;

TEST(Schedules, OneForwardOneBackwardWarmsUpWithAPassForEachStageFromItsOwn) {
  using enum ActionKind;
  EXPECT_THAT(workload::one_forward_one_backward({2, 1, 3}, 0).actions,
              ElementsAre(Action{forward, 0, 0}, Action{forward, 0, 1}, Action{backward, 0, 0}, Action{forward, 0, 2},
                          Action{backward, 0, 1}, Action{backward, 0, 2}));
}

TEST(Schedules, TheBuiltInOnesPassTheCheckInAnyShape) {
  for (const workload::ScheduleKind& kind : workload::built_in_schedules()) {
    for (int stages = 1; stages <= 6; ++stages) {
      for (int virtual_stages = 1; virtual_stages <= 4; ++virtual_stages) {
        for (int micro_batches = 1; micro_batches <= 20; ++micro_batches) {
          const Pipeline pipeline(kind, {stages, virtual_stages, micro_batches});
          ASSERT_EQ(pipeline.routes().size(), 2U);
          // The last stage sends to the first only if that has another chunk.
          EXPECT_EQ(pipeline.routes()[0].wraps, stages > 1 && virtual_stages > 1);
        }
      }
    }
  }
}

// The error for GPipe on two stages and two micro-batches, with a change to its second stage: F0 F1 B0 B1.
std::string fault(const std::function<void(StageSchedule&)>& change) {
  const auto make = [&](const PipelineShape& shape, int stage) {
    StageSchedule schedule = workload::gpipe(shape, stage);
    if (stage == 1) change(schedule);
    return schedule;
  };
  return error_of([&] { Pipeline({"changed", make}, {2, 1, 2}); });
}

TEST(Schedules, TheCheckNamesTheFault) {
  EXPECT_THAT(fault([](StageSchedule& s) { s.chunks = {2}; }), HasSubstr("makes chunks 0 to 1"));
  EXPECT_THAT(fault([](StageSchedule& s) { s.chunks = {0, 1}; }), HasSubstr("shares them all"));
  EXPECT_THAT(fault([](StageSchedule& s) { s.actions[0].chunk = 0; }), HasSubstr("no such chunk"));
  EXPECT_THAT(fault([](StageSchedule& s) { s.actions.push_back(s.actions[0]); }), HasSubstr("micro-batch 0 twice"));
  EXPECT_THAT(fault([](StageSchedule& s) { std::swap(s.actions[1], s.actions[3]); }),
              HasSubstr("before its forward pass"));
  EXPECT_THAT(fault([](StageSchedule& s) { std::swap(s.actions[0], s.actions[1]); }), HasSubstr("out of the order"));
  EXPECT_THAT(fault([](StageSchedule& s) { s.actions.pop_back(); }),
              HasSubstr("stage 0 waits for ever to run the backward pass of chunk 0 for micro-batch 1"));
  EXPECT_THAT(fault([](StageSchedule& s) { s.actions[3].kind = ActionKind::input_gradient; }),
              HasSubstr("leaves out the weight gradient of chunk 1 for micro-batch 1"));
}

}  // namespace
}  // namespace orrery::test
