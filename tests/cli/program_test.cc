#include "core/input/documents.h"
#include "core/text.h"
#include "tests/support/jobs.h"
#include "tests/support/scenarios.h"

namespace orrery::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

double number_at(const Value& result, const char* path) {
  return parse_number(result.find_path(path)->text()).value_or(-1);
}

TEST(Program, RunsTheExampleAndItsBreakdownSumsToTheStep) {
  const Scratch folder;
  const Outcome outcome = shell(folder, "orrery run " ORRERY_SOURCE_DIR "/examples/dlrm.yaml --json -");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Value result = parse_json(outcome.out, {});
  EXPECT_EQ(number_at(result, "accelerators"), 128);
  EXPECT_EQ(number_at(result, "format_version"), 1);
  double sum = 0;
  for (const Value& part : result.find("breakdown")->items()) sum += parse_number(part.text()).value_or(-1);
  EXPECT_NEAR(sum, number_at(result, "step_time_s"), 1e-12);
}

TEST(Program, SetOverridesAndTheSummaryUsesPeoplesUnits) {
  // 1 GB each way at 100 GB/s.
  const Scratch folder;
  folder.write("s.yaml", one_switch() + "accelerators: 8\nworkload: {kind: collective, op: all_gather, size: 2GB}");
  const Outcome outcome =
      shell(folder, "orrery run --set accelerators=2 s.yaml --set system.collectives.default=ring --json r.json");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("10 ms"), HasSubstr("200 GB/s")));
  EXPECT_EQ(number_at(read_json(folder.path("r.json")), "step_time_s"), 0.01);
  EXPECT_THAT(shell(folder, "orrery check s.yaml").out,
              AllOf(HasSubstr("accelerators: 8"), HasSubstr("backend: flow")));
}

TEST(Program, BadUsageExits2AndAFailedWriteExits1) {
  const Scratch folder;
  for (const char* command :
       {"orrery", "orrery frobnicate", "orrery run", "orrery run missing.yaml", "orrery presets nothing"}) {
    const Outcome outcome = shell(folder, command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_EQ(outcome.out, "") << command;
  }
  EXPECT_EQ(shell(folder, "orrery presets >/dev/full").status, 1);
}

TEST(Program, ListsAndShowsPresets) {
  const Scratch folder;
  EXPECT_THAT(shell(folder, "orrery presets").out, HasSubstr("clusters/dgx-h100"));
  EXPECT_THAT(shell(folder, "orrery presets clusters/dgx-h100").out, HasSubstr("scale_out"));
  EXPECT_THAT(shell(folder, "orrery --version").out, StartsWith("orrery 0."));
}

}  // namespace
}  // namespace orrery::test
