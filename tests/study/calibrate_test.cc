#include "study/calibrate/calibrate.h"

#include <fmt/core.h>

#include <cmath>

#include "core/input/documents.h"
#include "core/input/files.h"
#include "study/calibrate/least_squares.h"
#include "tests/support/scenarios.h"

namespace orrery::study {
namespace {

using ::testing::HasSubstr;
using workload::Collective;

std::vector<MeasuredRun> parse(const std::string& text, const RunFacts& facts = {}, const std::string& file = "log") {
  Warnings warnings;
  return parse_nccl_tests(text, file, facts, warnings);
}

// 1 GB in 10 ms is 100 GB/s, and among 4 ranks an all-reduce's busbw is 1.5 times that.
const std::string reduced_row = " 1000000000 250000000 float sum -1 10000 100.00 150.00 0 9000 111.11 166.67 0\n";
const std::string moved_row = " 1000000000 62500000 float none -1 10000 100.00 75.00 N/A 9000 111.11 83.33 N/A\n";

std::string devices(int ranks, int per_host) {
  std::string text = "# nThread 1 nGpus 1\n# Using devices\n";
  for (int rank = 0; rank < ranks; ++rank) {
    text += fmt::format("#  Rank {:2} Group  0 Pid 7 on node{} device  {} [0x8d] NVIDIA H100 80GB HBM3\n", rank,
                        rank / per_host, rank % per_host);
  }
  return text + "#  size count type redop root time algbw busbw #wrong\n#  (B) (elements) (us) (GB/s) (GB/s)\n";
}

TEST(NcclTests, ReadsEachTableAmongOtherOutput) {
  const auto runs =
      parse("# Collective test starting: all_reduce_perf\n" + devices(4, 2) +
            "node0:7:7 [0] NCCL INFO Connected all trees\n 0 0 float sum -1 0.15 0.00 0.00 0\n" + reduced_row +
            "# Collective test concluded: all_reduce_perf\n+ ./build/alltoall_perf -g 4\n" + moved_row);
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].op, Collective::all_reduce);
  EXPECT_EQ(runs[0].hosts, 2);
  EXPECT_EQ(runs[0].cluster, "clusters/dgx-h100");
  EXPECT_EQ(runs[1].op, Collective::all_to_all);
  for (const MeasuredRun& run : runs) {
    EXPECT_EQ(run.ranks, 4);
    ASSERT_EQ(run.rows.size(), 1);
    EXPECT_EQ(run.rows[0].size, 1_GB);
    EXPECT_DOUBLE_EQ(run.rows[0].seconds, 0.01);
  }
}

TEST(NcclTests, ReadsOlderColumnsAndLaunchersLabels) {
  for (const char* row : {"1000000000 62500000 float 10000 100.00 75.00 0e+00\r\n",
                          " 0:  1000000000 62500000 float none 1 10000 100.00 75.00 0\n",
                          "[1,0]<stdout>:1000000000\t62500000 bfloat16 none -1 10000 100.00 75.00 0"}) {
    const MeasuredRun run = parse(row, {}, "runs/AllGather-4.txt").at(0);
    EXPECT_EQ(run.op, Collective::all_gather) << row;
    EXPECT_EQ(run.ranks, 4) << row;
    EXPECT_DOUBLE_EQ(run.rows.at(0).seconds, 0.01) << row;
  }
}

TEST(NcclTests, LeavesOutABrokenRowAndSaysSo) {
  Warnings warnings;
  const auto runs = parse_nccl_tests(reduced_row + "2000000000 500000000 float sum -1 200", "log", {}, warnings);
  EXPECT_EQ(runs.at(0).rows.size(), 1);
  EXPECT_THAT(warnings.list().at(0).message, HasSubstr("log:2: this row"));
}

TEST(NcclTests, AsksForWhatTheTableDoesNotShow) {
  EXPECT_THAT(test::error_of([] { parse(moved_row); }), HasSubstr("--op"));
  EXPECT_EQ(parse(moved_row, {Collective::all_gather}).at(0).ranks, 4);
  const std::string slow = "8000 2000 float sum -1 100.0 0.08 0.15 0\n";
  EXPECT_THAT(test::error_of([&] { parse(slow); }), HasSubstr("--accelerators"));
  EXPECT_EQ(parse(slow, {std::nullopt, 16}).at(0).ranks, 16);
  EXPECT_THAT(test::error_of([] { parse(reduced_row, {std::nullopt, 8}); }), HasSubstr("would be 1.75 times"));
  EXPECT_THAT(test::error_of([] { parse("size,time\n8,37.3\n"); }), HasSubstr("log: holds no row"));
}

TEST(LeastSquares, FindsTheBottomOfAValleyWithinItsBounds) {
  const Residuals valley = [](const std::vector<double>& p) {
    return std::vector{10 * (p[1] - p[0] * p[0]), 1 - p[0]};
  };
  EXPECT_THAT(least_squares(valley, {{.start = -1}, {.start = 1}}).point,
              ::testing::Each(::testing::DoubleNear(1, 0.01)));
  EXPECT_DOUBLE_EQ(least_squares(valley, {{.start = 3, .least = 2}, {}}).point[0], 2);
  // (x - 6)^2 + (2 (x - 1))^2 is least at x = 2, where it is 16 + 4.
  const Residuals six = [](const std::vector<double>& p) { return std::vector{p[0] - 6}; };
  const Solution pulled = least_squares(six, {{.prior = 1, .stiffness = 2}});
  EXPECT_NEAR(pulled.point[0], 2, 1e-4);
  EXPECT_NEAR(pulled.cost, 20, 1e-4);
  const std::vector<double> bounded = least_squares(valley, {{.most = 0.5}, {}}).point;
  EXPECT_DOUBLE_EQ(bounded[0], 0.5);
  EXPECT_NEAR(bounded[1], 0.25, 0.01);
}

// The table of a machine on which an all-reduce takes 150 us, and then moves 20 GB/s of the buffer.
std::string slow_machine(int ranks, int per_host) {
  std::string text = devices(ranks, per_host);
  for (std::int64_t size = 1024; size < std::int64_t{1} << 34; size *= 4) {
    const double microseconds = 150 + static_cast<double>(size) / 20e3;
    const double rate = static_cast<double>(size) / microseconds / 1e3;
    text += fmt::format("{} {} float sum -1 {:.1f} {:.2f} {:.2f} 0\n", size, size / 4, microseconds, rate,
                        rate * 2 * (ranks - 1) / ranks);
  }
  return text;
}

TEST(Calibrate, WritesAPresetThatPredictsOtherSizes) {
  const test::Scratch folder;
  folder.write("run.txt", slow_machine(16, 8));
  const test::Outcome outcome = test::shell(folder, "orrery calibrate run.txt --out ours.yaml");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("starting from clusters/dgx-h100"));
  const auto time = [&](const std::string& cluster, int ranks, const std::string& size) {
    const char* const scenario =
        "{{include: '{}', accelerators: {}, workload: {{kind: collective, op: all_reduce, size: {}}}}}";
    return test::run(fmt::format(fmt::runtime(scenario), cluster, ranks, size)).step_time;
  };
  const std::string ours = folder.path("ours.yaml");
  EXPECT_THAT(time(ours, 16, "2GB"), test::near(150_us + 100_ms, 0.05));
  EXPECT_THAT(time(ours, 16, "2MB"), test::near(150_us + 100_us, 0.05));
  // Runs between nodes say little about one node.
  EXPECT_THAT(time(ours, 8, "2GB"), test::near(time("clusters/dgx-h100", 8, "2GB"), 0.1));
}

TEST(Calibrate, PlacesRanksAsTheHostsWereListed) {
  // With one rank to a host, 20 GB/s is 40% of the one NIC.
  Warnings warnings;
  const Calibration fit = calibrate(test::document("include: clusters/dgx-h100"),
                                    parse(slow_machine(2, 1), {Collective::all_reduce}), warnings);
  EXPECT_LT(fit.overall.after, 0.05);
  Value scenario = test::document(
      "{include: clusters/dgx-h100, accelerators: 2, workload: {kind: collective, op: all_reduce, size: 2GB}, "
      "system: {placement: {per_domain: 1}}}");
  merge(scenario, fit.changes);
  EXPECT_THAT(test::run(to_yaml(scenario)).step_time, test::near(100_ms, 0.05));
}

TEST(Calibrate, WarnsOfTimesThatTheLinksCannotGive) {
  // 8 NICs of 1 GB/s cannot move 20 GB/s.
  Warnings warnings;
  calibrate(test::document("include: clusters/dgx-h100", {"network.tiers.scale_out.bandwidth=1GB/s"}),
            parse(slow_machine(16, 8)), warnings);
  EXPECT_EQ(warnings.list().at(0).code, "poor_fit");
}

TEST(Calibrate, NamesAClusterFileFromWhereThePresetIsWritten) {
  const test::Scratch folder;
  folder.write("site/base.yaml", "include: clusters/dgx-a100\n");
  folder.write("fits/run.txt", slow_machine(16, 8));
  const std::string command = "orrery calibrate fits/run.txt --cluster site/base.yaml --out ";
  ASSERT_EQ(test::shell(folder, command + "fits/ours.yaml").status, 0);
  EXPECT_THAT(read_file(folder.path("fits/ours.yaml")), HasSubstr("../site/base.yaml"));
  EXPECT_EQ(test::shell(folder, command + "site/base.yaml").status, 2);
}

}  // namespace
}  // namespace orrery::study
