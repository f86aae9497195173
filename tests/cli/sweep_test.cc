#include <algorithm>
#include <map>

#include "core/input/csv.h"
#include "core/input/files.h"
#include "tests/support/scenarios.h"

namespace orrery {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Row = std::map<std::string, std::string>;

class SweepCommand : public ::testing::Test {
 protected:
  SweepCommand() {
    folder_.write("s.yaml", R"(
workload: {kind: collective, op: all_reduce}
system: {collectives: {default: ring}}
network:
  tiers: [{name: wire, kind: switch, bandwidth: 100GB/s, latency: 0us}]
sweep:
  accelerators: [0, 2, 4]
  workload.size: {from: 1GB, to: 10GB, step: 1GB}
  cases: {"=1+1": {}, "a, \"b\"\nc": {system: {device: {memory: 1GB}}}}
)");
  }

  test::Outcome sh(const std::string& command) { return test::shell(folder_, command); }
  std::string text(const std::string& name) { return read_file(folder_.path(name)); }
  std::string whole() { return sh("orrery sweep s.yaml --out - --jobs 1").out; }
  std::vector<Row> rows(const std::string& name) {
    const auto lines = parse_csv(text(name), name).rows;
    std::vector<Row> all(lines.size() - 1);
    for (std::size_t i = 1; i < lines.size(); ++i) {
      for (std::size_t column = 0; column < lines[0].cells.size(); ++column)
        all[i - 1][lines[0].cells[column]] = lines[i].cells.at(column);
    }
    return all;
  }

  test::Scratch folder_;
};

TEST_F(SweepCommand, WritesARowForEachPointAndSaysHowManyFailed) {
  const test::Outcome outcome = sh("orrery sweep s.yaml --out o.csv");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("60 points, 20 failed"));
  EXPECT_THAT(text("o.csv"), StartsWith("point,accelerators,workload.size,case,step_time_s,"));
  std::vector<Row> all = rows("o.csv");
  ASSERT_EQ(all.size(), 60U);
  EXPECT_THAT(all[0]["error"], HasSubstr("s.yaml:7: accelerators is 0"));
  EXPECT_EQ(all[0]["step_time_s"], "");
  // The last is a ring of 4, which moves 2 × 3/4 × 10 GB at 100 GB/s.
  EXPECT_NEAR(std::stod(all[59]["step_time_s"]), 0.15, 1e-9);
  // Only the second case has a capacity, so this column appears while the sweep runs.
  EXPECT_EQ(all[58]["memory.capacity_bytes"], "");
  EXPECT_EQ(all[59]["memory.capacity_bytes"], "1000000000");
  EXPECT_EQ(all[58]["case"], "'=1+1");
  EXPECT_EQ(all[59]["case"], "a, \"b\" c");
}

TEST_F(SweepCommand, ThreadsAndShardsGiveTheSameFile) {
  EXPECT_EQ(sh("orrery sweep s.yaml --out two.csv --jobs 2").status, 0);
  EXPECT_EQ(text("two.csv"), whole());
  EXPECT_EQ(sh("for i in 0 1 2 3; do orrery sweep s.yaml --out part$i.csv --shard $i/4; done").status, 0);
  EXPECT_EQ(rows("part1.csv").size(), 15U);
  EXPECT_EQ(sh("orrery merge part3.csv part*.csv --out -").out, whole());

  EXPECT_THAT(sh("orrery merge part0.csv part1.csv --out half.csv").err, HasSubstr("lack 30 of the sweep's 60 points"));
  EXPECT_THAT(sh("orrery sweep s.yaml --out half.csv").err, HasSubstr("30 from an earlier run"));
  EXPECT_EQ(text("half.csv"), whole());
}

TEST_F(SweepCommand, TheSlurmExampleRunsEveryShardAndMergesThem) {
  folder_.write("mock/sbatch", R"(#!/usr/bin/env bash
last=0
for (( ; $# > 0; )); do case $1 in --array=*) last=${1##*-};; --*) ;; *) break;; esac; shift; done
for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task "$@" || exit; done
echo '7;cluster'
)");
  EXPECT_EQ(sh("chmod +x mock/sbatch; PATH=$PWD/mock:$PATH '" ORRERY_SOURCE_DIR
               "/examples/slurm/submit' s.yaml 'o p.csv' 3 --time=5")
                .status,
            0);
  EXPECT_EQ(text("o p.csv"), whole());
}

TEST_F(SweepCommand, WritesAPageAndSearchWritesAScenario) {
  EXPECT_EQ(sh("orrery sweep s.yaml --out o.csv --report o.html").status, 0);
  EXPECT_THAT(text("o.html"), HasSubstr("workload.size"));
  const test::Outcome best = sh(
      "orrery search s.yaml --set accelerators=2 --set 'search.vary.workload.size=[3GB, 1GB]' --emit-scenario best.yaml"
      " && orrery run best.yaml");
  EXPECT_THAT(best.out, AllOf(HasSubstr("Simulated 2 of 2"), ::testing::ContainsRegex("Step time +10 ms")));
}

TEST_F(SweepCommand, ResumesFromAFileCutAnywhereAndKeepsItsRows) {
  const std::string all = whole();
  for (std::size_t size = all.find('\n') + 1; size < all.size(); size += all.size() / 7) {
    folder_.write("o.csv", all.substr(0, size));
    EXPECT_EQ(sh("orrery sweep s.yaml --out o.csv").status, 0);
    EXPECT_EQ(text("o.csv"), all) << size;
  }
  // A row that was run again would lose this mark.
  sh("sed -i 's/accelerators is 0/marked/; $d' o.csv && orrery sweep s.yaml --out o.csv");
  EXPECT_EQ(rows("o.csv").size(), 60U);
  EXPECT_THAT(rows("o.csv")[0]["error"], HasSubstr("marked"));
}

TEST_F(SweepCommand, ResumesFromAFileThatASpreadsheetSaved) {
  const std::string all = whole();
  std::string saved = "\uFEFF";
  for (const CsvRow& row : parse_csv(all, "o.csv").rows) {
    for (const std::string& cell : row.cells) {
      const std::string line = csv_line({&cell, 1});
      saved += line.substr(0, line.size() - 1) + (&cell == &row.cells.back() ? "\r\n" : ";");
    }
  }
  folder_.write("o.csv", saved.substr(0, saved.size() - 2));  // an editor may drop the last line end
  EXPECT_THAT(sh("orrery sweep s.yaml --out o.csv").err, HasSubstr("(60 from an earlier run"));
  EXPECT_EQ(text("o.csv"), all);
  std::ranges::replace(saved, '.', ',');
  folder_.write("o.csv", saved);
  EXPECT_THAT(sh("orrery sweep s.yaml --out o.csv").err, HasSubstr("Save its numbers with a decimal point"));
}

TEST_F(SweepCommand, ResumesAfterTheDiskFills) {
  // Writes past the limit on a file's size are cut short and then fail, as on a full disk.
  const test::Outcome full = sh("trap '' XFSZ; ulimit -f 12; orrery sweep s.yaml --out o.csv");
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("o.csv: cannot write"));
  const auto kept = std::ranges::count(text("o.csv"), '\n') - 1;
  EXPECT_GT(kept, 10);
  EXPECT_THAT(sh("orrery sweep s.yaml --out o.csv").err,
              HasSubstr("(" + std::to_string(kept) + " from an earlier run"));
  EXPECT_EQ(text("o.csv"), whole());
}

TEST_F(SweepCommand, ResumesAfterAKill) {
  const std::string sweep = "orrery sweep s.yaml --set 'sweep.accelerators={from: 2, to: 101}' --out ";
  const test::Outcome killed = sh("touch o.csv; " + sweep +
                                  "o.csv --jobs 1 & while kill -0 $! && [ $(wc -l <o.csv) -lt 20 ]; do :; done; "
                                  "kill -9 $!; wait; wc -l <o.csv");
  const std::string kept = std::to_string(std::stoi(killed.out) - 1);
  EXPECT_THAT(sh(sweep + "o.csv").err, HasSubstr("2,000 points (" + kept + " from an earlier run"));
  EXPECT_EQ(text("o.csv"), sh(sweep + "-").out);
}

TEST_F(SweepCommand, RefusesToMixScenariosOrToHarmAnotherFile) {
  sh("orrery sweep s.yaml --out o.csv");
  const std::string changed = "orrery sweep s.yaml --set network.tiers.wire.latency=1us --out ";
  const test::Outcome refused = sh(changed + "o.csv");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("has changed"), HasSubstr("--overwrite")));
  EXPECT_EQ(text("o.csv"), whole());
  EXPECT_THAT(sh(changed + "p.csv; orrery merge o.csv p.csv --out -").err, HasSubstr("not from the same sweep"));
  EXPECT_EQ(sh(changed + "o.csv --overwrite").status, 0);
  EXPECT_EQ(text("o.csv"), text("p.csv"));

  folder_.write("notes.csv", "a,b\n1,2\n");
  EXPECT_EQ(sh("orrery sweep s.yaml --out notes.csv").status, 2);
  EXPECT_EQ(text("notes.csv"), "a,b\n1,2\n");
  EXPECT_THAT(sh("flock o.csv orrery sweep s.yaml --out o.csv").err, HasSubstr("another sweep is writing"));
}

TEST_F(SweepCommand, SetOverridesNestedKeysAndCases) {
  folder_.write("n.yaml", R"(
include: s.yaml
sweep:
  replace: true
  workload: {size: [1GB, 2GB]}
  cases: {fast: {accelerators: 4, network.tiers.wire.bandwidth: 200GB/s}}
)");
  EXPECT_EQ(sh("orrery sweep n.yaml --set workload.size=4GB --set accelerators=2 --out o.csv").status, 0);
  ASSERT_EQ(rows("o.csv").size(), 1U);
  EXPECT_NEAR(std::stod(rows("o.csv")[0]["step_time_s"]), 0.02, 1e-9);  // a ring of 2 moves 4 GB at 200 GB/s
}

TEST_F(SweepCommand, RefusesKeysThatOverlapAndOutputsThatCollide) {
  EXPECT_THAT(sh("orrery sweep s.yaml --set 'sweep.workload=[{op: barrier}]' --out -").err,
              HasSubstr("holds the other"));
  sh("orrery sweep s.yaml --out o.csv; orrery sweep s.yaml --set accelerators=2 --out other.csv");
  EXPECT_EQ(sh("orrery sweep s.yaml --out o.csv --report ./o.csv").status, 2);
  EXPECT_THAT(sh("orrery merge other.csv --out o.csv").err, HasSubstr("another sweep"));
  EXPECT_EQ(text("o.csv"), whole());
}

TEST_F(SweepCommand, SearchWarnsOfAValueThatIsNeverValid) {
  const test::Outcome outcome =
      sh("orrery search s.yaml --set accelerators=2 --set workload.size=1GB "
         "--set 'search.vary.workload.op=[all_reduce, al_gather]'");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("Did you mean all_gather?"));
}

TEST_F(SweepCommand, FailsIfNoPointRanAndStartsAfreshOnceThatIsMended) {
  const test::Outcome outcome = sh("orrery sweep s.yaml --set workload.opp=x --out o.csv");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("60 points failed"));
  EXPECT_EQ(sh("orrery sweep s.yaml --out o.csv").status, 0);
  for (const std::string flags : {"--shard 2/2", "--shard 1", "--shard a/b", "--jobs -1", "--set sweep=null"})
    EXPECT_EQ(sh("orrery sweep s.yaml --out - " + flags).status, 2) << flags;
}

}  // namespace
}  // namespace orrery
