#include "tests/support/schedules.h"
#include "tests/workload/llm/toy.h"

namespace orrery::test::llm {
namespace {

Result run_with_more_schedules(const Sets& sets) {
  return study::run(scenario::read_scenario(document(toy, sets), with_more_schedules()));
}

TEST(LlmSchedule, AVShapeNeedsOnlyItsActions) {
  // Each of 4 stages runs 8 micro-batches through 2 chunks, with three passes of one length for each. It is never idle
  // once it has started, and the last starts three passes late (Qi et al., 2024).
  const Result result = run_with_more_schedules({"workload.parallel={pipeline: 4, virtual_stages: 2, schedule: zb_v}"});
  EXPECT_THAT(result.step_time.seconds(), close_to((8 * 2 * 3 + 3) * 2 * pass_seconds));
  EXPECT_THAT(error_of([] { run_with_more_schedules({"workload.parallel={pipeline: 4, schedule: zb_v}"}); }),
              ::testing::HasSubstr("workload.parallel.schedule is zb_v, which needs two virtual stages."));
}

TEST(LlmSchedule, TwoWayStagesHoldTwoChunksAndSumTheirGradients) {
  const Sets two_way{"accelerators=2", "workload.parallel={pipeline: 2, schedule: two_way}"};
  // Both stages hold the whole model, and neither ever waits: 8 passes each way through 8 layers.
  const Result result = run_with_more_schedules(two_way);
  EXPECT_EQ(figure(result, "memory.weights_bytes"), 2 * all_weights);
  EXPECT_THAT(result.step_time.seconds(), close_to(8 * 3 * 8 * pass_seconds));
  // In a ring of two, each sends all its gradients once.
  const Result slow =
      run_with_more_schedules(two_way + Sets{"network.tiers.all.bandwidth=1GB/s", "workload.overlap=[pipeline]"});
  EXPECT_THAT((slow.step_time - result.step_time).seconds(), close_to(2 * all_weights / 1e9, 1e-3));
}

}  // namespace
}  // namespace orrery::test::llm
