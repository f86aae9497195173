#include <fmt/core.h>

#include "system/fold/refine.h"
#include "tests/support/jobs.h"
#include "tests/support/random_programs.h"
#include "tests/support/scenarios.h"

namespace orrery {
namespace {

using test::Dice;
using test::grid::random_program;
using testing::ElementsAre;

workload::Job random_job(Dice& dice) {
  const int width = dice.pick({2, 3, 4, 4, 8});
  const int height = dice.pick({2, 4, 4, 6});
  const int ranks = width * height;
  const auto seed = static_cast<std::uint64_t>(dice.below(1 << 30));
  const int period = dice.pick({1, 1, 2, width, ranks});
  workload::Job built = test::grid::listed_job(
      width, height, [&](Rank rank) { return random_program(seed, rank % period == 0 ? 0 : 1); });
  built.layout = {{"x", width}, {"y", height}};
  return built;
}

std::string random_cluster(Dice& dice, int ranks) {
  std::string faults;
  if (dice.one_in(3)) {
    const std::string site = dice.one_in(3) ? "leaf: 0" : fmt::format("accelerator: {}", dice.below(ranks));
    faults = fmt::format("{{{}, capacity: {}}}", site, dice.pick({0.0, 0.5}));
  }
  const std::string algorithm =
      dice.pick({"", "default: ring, ", "default: direct, ", "default: direct2, ", "default: halving_doubling, ",
                 "default: double_binary_tree, ", "default: {algorithms: ring, hierarchy: flat}, "});
  std::string yaml =
      fmt::format("network: {{backend: {}, faults: [{}], {}}}\nsystem:\n", dice.pick({"flow", "flow", "flow", "ideal"}),
                  faults, test::random_network(dice, ranks));
  yaml += fmt::format("  device: {{memory_bandwidth: 1TB/s, overlap_slowdown: {}}}\n", dice.pick({0.0, 0.25}));
  yaml += fmt::format("  remote_memory: {{bandwidth: 100GB/s, shared_by: {}}}\n",
                      dice.pick({"accelerator", "accelerator", "host"}));
  yaml += fmt::format(
      "  collectives: {{{}chunks: {}, active_chunks: {}, queues: {}, policy: {}, tier_order: {}, endpoint_delay: "
      "{}ns}}\n",
      algorithm, dice.pick({1, 3}), dice.pick({1, 2}), dice.pick({1, 1, 2}), dice.pick({"fifo", "lifo", "priority"}),
      dice.pick({"fixed", "themis"}), dice.pick({0, 10}));
  yaml += fmt::format("  placement: {{{}}}\n", dice.pick({"", "", "", "order: [y, x]", "shuffle: domains"}));
  if (dice.one_in(4)) yaml += fmt::format("  stragglers: [{{ranks: [{}], slowdown: 1.5}}]\n", dice.below(ranks));
  return dice.one_in(6) ? yaml + "  handshake: 8kB\n" : yaml;
}

TEST(Folding, GivesExactlyTheUnfoldedResult) {
  // Random jobs can deadlock, and random faults can cut them off. Then the messages must be the same too.
  constexpr int cases = 1500;
  int finished = 0;
  int folded_by_half = 0;
  for (int seed = 0; seed < cases; ++seed) {
    Dice dice(static_cast<std::uint64_t>(seed));
    const workload::Job job = random_job(dice);
    const std::string machine = random_cluster(dice, job.ranks());
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, machine));
    Result folded;
    Result plain;
    const std::string error = test::error_of([&] { folded = test::simulate(job, machine); });
    ASSERT_EQ(error, test::error_of([&] { plain = test::simulate(job, machine, {"system.fold=false"}); }));
    if (error != "no error") continue;
    ASSERT_EQ(std::ssize(plain.classes), job.ranks());
    for (Rank rank = 0; rank < job.ranks(); ++rank) {
      ASSERT_EQ(folded.of_rank(rank).finish, plain.of_rank(rank).finish) << "rank " << rank;
      ASSERT_TRUE(folded.of_rank(rank) == plain.of_rank(rank)) << "rank " << rank;
    }
    ASSERT_TRUE(folded.breakdown == plain.breakdown && folded.exposures == plain.exposures);
    ASSERT_EQ(folded.busiest_rank, plain.busiest_rank);
    ++finished;
    folded_by_half += 2 * std::ssize(folded.classes) <= job.ranks() ? 1 : 0;
  }
  EXPECT_GT(finished, cases / 2);
  EXPECT_GT(folded_by_half, cases / 4);
}

TEST(Folding, AStragglerOnlySplitsClasses) {
  // With one group of all ranks, there is the slow rank and there are the rest.
  const std::string scenario =
      test::one_switch() + "accelerators: 4096\nworkload: {kind: collective, op: all_reduce, size: 1GB}";
  EXPECT_EQ(test::run(scenario).classes.size(), 1);
  EXPECT_EQ(test::run(scenario, {"system.stragglers=[{ranks: [77], slowdown: 2}]"}).classes.size(), 2);
}

TEST(Refine, SplitsAPathByDistanceFromItsEnds) {
  const system::LabelledGraph path(7, [](auto add) {
    for (Index vertex = 0; vertex < 6; ++vertex) add({vertex}, {vertex + 1}, 0);
  });
  EXPECT_THAT(refine(path, {0, 1, 0, 1, 0, 1, 0}), ElementsAre(0, 1, 2, 3, 2, 1, 0));
}

TEST(Refine, TellsEdgeLabelsApart) {
  const system::LabelledGraph star(4, [](auto add) {
    add({0}, {1}, 5);
    add({0}, {2}, 6);
    add({0}, {3}, 5);
  });
  EXPECT_THAT(refine(star, {0, 1, 1, 1}), ElementsAre(0, 1, 2, 1));
}

TEST(Refine, CountsTheEdgesThatOneEdgeStandsFor) {
  // Hubs 0 and 1 have two leaves each, and hub 2 has three. Vertex 3 stands for two leaves, and 6 for three.
  const system::LabelledGraph stars(7, [](auto add) {
    add({0, 2}, {3}, 0);
    add({1}, {4}, 0);
    add({1}, {5}, 0);
    add({2, 3}, {6}, 0);
  });
  EXPECT_THAT(refine(stars, {0, 0, 0, 1, 1, 1, 1}), ElementsAre(0, 0, 1, 2, 2, 2, 3));
}

}  // namespace
}  // namespace orrery
