#include "core/input/files.h"
#include "tests/support/scenarios.h"

namespace orrery::test {
namespace {

using testing::HasSubstr;

class Outputs : public testing::Test {
 protected:
  Outputs() {
    folder.write("cluster.yaml", cluster);
    folder.write("s.yaml", scenario);
    folder.write("earlier", "earlier");
  }
  // Expects the command to be refused, and to leave every file as it was.
  void expect_refusal(const std::string& command, const std::string& cause) {
    const Outcome outcome = shell(folder, "orrery " + command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(read_file(folder.path("cluster.yaml")), cluster);
    EXPECT_EQ(read_file(folder.path("s.yaml")), scenario);
    EXPECT_EQ(read_file(folder.path("earlier")), "earlier");
  }

  const std::string cluster = "network: {tiers: [{name: all, kind: switch, bandwidth: 1GB/s}]}\n";
  const std::string scenario =
      "include: cluster.yaml\naccelerators: 4\nworkload: {kind: collective, op: all_reduce, size: 1MB}\n";
  Scratch folder;
};

TEST_F(Outputs, NoneReplacesAnInput) {
  expect_refusal("run s.yaml --json s.yaml", "--json would replace s.yaml, which is an input");
  expect_refusal("explain s.yaml --report ./cluster.yaml", "--report would replace ./cluster.yaml");
  expect_refusal("search s.yaml --emit-scenario s.yaml", "which is an input");
  expect_refusal("sweep s.yaml --set sweep.accelerators=2 --out s.yaml --overwrite", "which is an input");
  expect_refusal("run s.yaml --set system.collectives.default.file=earlier --trace earlier", "which is an input");
  folder.write("t.1.et", "");
  expect_refusal("run s.yaml --set 'workload={kind: chakra, path: t}' --json t.1.et", "which is an input");
  expect_refusal("calibrate earlier --out earlier", "which is an input");
  expect_refusal("merge earlier --out rows.csv --report earlier", "which is an input");
}

TEST_F(Outputs, ASlipInOneFlagSparesTheOthers) {
  expect_refusal("run s.yaml --report earlier --json no/such/folder", "no/such/folder: cannot write");
  expect_refusal("run s.yaml --trace earlier --save-plan plan.yaml", "--save-plan is for a dlrm");
  expect_refusal("run s.yaml --json earlier --trace ./earlier", "--json and --trace both name");
}

TEST_F(Outputs, ALinkIsWrittenThroughAndNeverReplaced) {
  EXPECT_EQ(shell(folder, "ln -s real link && orrery run s.yaml --json link >/dev/null && readlink link").out,
            "real\n");
  const std::string json = read_file(folder.path("real"));
  shell(folder, "ln -s /proc/self/fd/1 stdout && orrery run s.yaml --json stdout >>earlier");
  EXPECT_EQ(read_file(folder.path("earlier")), "earlier" + json);
  EXPECT_EQ(shell(folder, "orrery run s.yaml --json stdout >&-; readlink stdout").out, "/proc/self/fd/1\n");
}

TEST_F(Outputs, AReplacedFileKeepsItsMode) {
  EXPECT_EQ(shell(folder, "chmod 600 earlier && orrery run s.yaml --json earlier >/dev/null && stat -c %a earlier").out,
            "600\n");
  EXPECT_THAT(read_file(folder.path("earlier")), HasSubstr("step_time_s"));
}

TEST_F(Outputs, ALimitOnFileSizeLeavesTheEarlierFileAndNoPart) {
  const Outcome outcome = shell(folder, "(ulimit -f 1; orrery run s.yaml --report earlier); echo $? earlier*");
  EXPECT_EQ(outcome.out, "1 earlier\n");
  EXPECT_EQ(read_file(folder.path("earlier")), "earlier");
}

TEST_F(Outputs, AnExportReplacesAnEarlierOneWholeOrNotAtAll) {
  const std::string list = "; ls -A out | xargs";
  const std::string files = "groups.json scenario.yaml trace.0.et trace.1.et trace.mine.et\n";
  folder.write("out/trace.mine.et", "");
  EXPECT_EQ(shell(folder, "orrery export s.yaml --out out").status, 0);
  EXPECT_EQ(shell(folder, "orrery export s.yaml --out out --set accelerators=2 >/dev/null" + list).out, files);
  // A trace of one node is within 512 bytes, and the resolved scenario is not.
  const std::string before = read_file(folder.path("out/trace.0.et"));
  EXPECT_EQ(shell(folder, "(ulimit -f 1; orrery export s.yaml --out out --set workload.size=2MB)" + list).out, files);
  EXPECT_EQ(read_file(folder.path("out/trace.0.et")), before);

  folder.write("mine/groups.json", "{}");
  expect_refusal("export s.yaml --out mine", "mine/groups.json: is not from an earlier export");
  expect_refusal("export out/scenario.yaml --out out", "which is an input");
}

TEST_F(Outputs, LongWorkShowsProgressOnATerminalAlone) {
  // The run waits to read its groups until the bar has been drawn.
  const Outcome outcome = shell(folder, R"sh(orrery export s.yaml --out out && mkfifo groups && touch screen && {
      script -qfec 'orrery run out/scenario.yaml --set workload.groups=groups' screen </dev/null &
      for try in $(seq 600); do grep -q 'so far' screen || sleep 0.1; done;
      timeout 60 cp out/groups.json groups; wait $!; })sh");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(read_file(folder.path("screen")),
              testing::AllOf(HasSubstr("preparing the workload, "), HasSubstr("Step time")));
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace orrery::test
