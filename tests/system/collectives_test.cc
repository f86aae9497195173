#include <fmt/core.h>

#include "tests/support/jobs.h"
#include "tests/support/scenarios.h"

namespace orrery {
namespace {

using test::Dice;
using test::near;
using testing::HasSubstr;
using workload::Collective;
using workload::TaskKind;

std::string collective(int ranks, const std::string& op, const std::string& size, const std::string& method) {
  return fmt::format(
      "accelerators: {}\nworkload: {{kind: collective, op: {}, size: {}}}\nsystem: {{collectives: {{default: {}}}}}\n",
      ranks, op, size, method);
}

const std::string two_tiers = R"(network:
  tiers:
    - {name: inner, kind: switch, size: 4, bandwidth: 100GB/s}
    - {name: outer, kind: switch, bandwidth: 10GB/s}
)";

TEST(Collectives, RingAllReduceIsTwiceRoundTheRing) {
  // 14 steps, each 2 us of latency, 1 GB at 100 GB/s and 5 us at the endpoint; 7 of them also pass over 1 GB three
  // times at 1 TB/s. One more endpoint delay starts the phase.
  const Result result = test::run(collective(8, "all_reduce", "8GB", "ring") + test::one_switch("100GB/s", "1us"),
                                  {"system.collectives={endpoint_delay: 5us, reduction_bandwidth: 1TB/s}"});
  EXPECT_THAT(result.step_time, near((2_us + 10_ms + 5_us) * 14 + 3_ms * 7 + 5_us));
}

TEST(Collectives, ScatteringFirstShrinksWhatCrossesTheOuterTier) {
  // Inner: 3/4 of 4 GB out and back at 100 GB/s is 60 ms. Outer: an all-reduce of 1 GB between 2 at 10 GB/s is 100 ms,
  // or 400 ms at full size. A flat ring moves 2 × 7/8 × 4 GB through one NIC.
  EXPECT_THAT(test::run(collective(8, "all_reduce", "4GB", "ring") + two_tiers).step_time, near(160_ms));
  EXPECT_THAT(
      test::run(collective(8, "all_reduce", "4GB", "{algorithms: ring, hierarchy: full}") + two_tiers).step_time,
      near(460_ms));
  EXPECT_THAT(
      test::run(collective(8, "all_reduce", "4GB", "{algorithms: ring, hierarchy: flat}") + two_tiers).step_time,
      near(700_ms));
}

TEST(Collectives, AFlatRingKeepsItsListedOrderBesideACollectiveThatGoesByTier) {
  // The list alternates between two nodes with one NIC each, so 4 hops of the ring leave each node: 4 × 2 × 7/8 × 4 GB
  // at 10 GB/s. In order of node only one would.
  const std::string scenario = R"(
system:
  collectives: {all_reduce: {algorithms: ring, hierarchy: flat}, all_gather: ring}
  placement: {accelerators: [0, 4, 1, 5, 2, 6, 3, 7, 8, 9]}
workload:
  kind: jobs
  jobs:
    - {name: a, accelerators: 8, workload: {kind: collective, op: all_reduce, size: 4GB}}
    - {name: b, accelerators: 2, workload: {kind: collective, op: all_gather, size: 1kB}}
)" + two_tiers;
  for (const std::string fidelity : {"step", "message"}) {
    EXPECT_THAT(
        test::run(scenario, {"network.tiers.outer.accelerators_per_port=4", "system.fidelity=" + fidelity}).step_time,
        near(2800_ms));
  }
}

TEST(Collectives, ChunksKeepBothTiersBusy) {
  // Each of 10 chunks takes 3 ms up, 10 ms across and 3 ms down. Only the first's way up and the last's way down show.
  EXPECT_THAT(
      test::run(collective(8, "all_reduce", "4GB", "ring") + two_tiers, {"system.collectives.chunks=10"}).step_time,
      near(106_ms));
}

TEST(Collectives, ThemisBalancesTheTiers) {
  // Two tiers of 4 at 100 GB/s. In the usual order the inner one carries 2 × 3/4 of 16 GB, which takes 240 ms. Between
  // them the tiers must carry 2 × 15/16 of it, so perfect balance would take 150 ms.
  const std::string scenario = collective(16, "all_reduce", "16GB", "ring") + two_tiers;
  const std::vector<std::string> plain{"network.tiers.outer.bandwidth=100GB/s", "system.collectives.chunks=64"};
  EXPECT_THAT(test::run(scenario, plain).step_time, near(240_ms, 0.01));
  const Time themis =
      test::run(scenario, {plain[0], plain[1], "system.collectives={tier_order: themis, chunk_order: smallest_first}"})
          .step_time;
  EXPECT_GE(themis, 150_ms);
  EXPECT_LE(themis, 165_ms);
}

// Every rank runs `tasks` at once, each on a stream of its own, in the group given.
workload::Job all_at_once(int ranks, const std::function<std::vector<workload::Task>(Rank)>& tasks,
                          const std::vector<Rank>& members) {
  workload::JobBuilder job;
  const GroupId group = job.group(job.name("group"), members);
  for (Rank rank = 0; rank < ranks; ++rank) {
    workload::ProgramBuilder program;
    for (workload::Task task : std::ranges::count(members, rank) > 0 ? tasks(rank) : std::vector<workload::Task>{}) {
      task.kind = TaskKind::collective;
      task.slot = SlotId::at(0);
      task.stream = program.stream("stream");
      // A second of compute follows the collective named "marked", so that the step time shows when that ended.
      const OpId op = program.add(task);
      if (task.name == "marked") program.add({.kind = TaskKind::compute, .recorded = 1000_ms}, {op});
    }
    job.rank(job.program(std::move(program).build()), {group});
  }
  return std::move(job).build("test");
}

TEST(Collectives, ASubgroupIsTakenTierByTierToo) {
  // Two ranks in each of two nodes, listed out of order. Inner: half of 2 GB out and back is 20 ms. Outer: 100 ms.
  const auto job = all_at_once(12, [](Rank) { return std::vector<workload::Task>{{.bytes = 2_GB}}; }, {9, 1, 11, 2});
  EXPECT_THAT(test::simulate(job, two_tiers, {"system.collectives.default=ring"}).step_time, near(120_ms));
}

TEST(Collectives, PolicyOrdersAGroupsCollectives) {
  // Three all-gathers of 10 ms each start together. The marked one is third in the program, or second with a priority.
  const auto time = [](std::size_t marked, int priority, const std::string& policy) {
    std::vector<workload::Task> tasks(3, {.collective = Collective::all_gather, .bytes = 1_GB});
    tasks[marked].name = "marked";
    tasks[marked].priority = priority;
    const auto job = all_at_once(2, [&](Rank) { return tasks; }, {0, 1});
    return test::simulate(job, test::one_switch(), {"system.collectives={default: ring, policy: " + policy + "}"})
               .step_time -
           1000_ms;
  };
  EXPECT_THAT(time(2, 0, "fifo"), near(30_ms));
  EXPECT_THAT(time(2, 0, "lifo"), near(10_ms));
  EXPECT_THAT(time(1, 5, "fifo"), near(20_ms));
  EXPECT_THAT(time(1, 5, "priority"), near(10_ms));
}

TEST(Collectives, AnUnevenAllToAllLoadsTheBusiestPort) {
  // Rank 0 has 8 GB and the others 1 GB. Three quarters of it go through its port, in either direction: 60 ms.
  for (const workload::Uneven uneven : {workload::Uneven::sent, workload::Uneven::received}) {
    const auto tasks = [&](Rank rank) {
      return std::vector<workload::Task>{
          {.collective = Collective::all_to_all, .uneven = uneven, .bytes = rank == 0 ? 8_GB : 1_GB}};
    };
    EXPECT_THAT(
        test::simulate(all_at_once(4, tasks, {0, 1, 2, 3}), test::one_switch(), {"system.collectives.default=direct"})
            .step_time,
        near(60_ms, 1e-5));
  }
}

TEST(Collectives, AnUnevenAllToAllEvensOutTierByTier) {
  // Only rank 0 sends, 8 GB. Inner: 6 GB through its port is 60 ms. Its node's four ranks then hold 2 GB each, and send
  // half of that at 10 GB/s: 100 ms.
  const auto tasks = [](Rank rank) {
    return std::vector<workload::Task>{{.collective = Collective::all_to_all, .bytes = rank == 0 ? 8_GB : 0_B}};
  };
  EXPECT_THAT(
      test::simulate(all_at_once(8, tasks, {0, 1, 2, 3, 4, 5, 6, 7}), two_tiers, {"system.collectives.default=direct"})
          .step_time,
      near(160_ms, 1e-5));
}

TEST(Collectives, AFlatRingKeepsTheOrderOfItsRanks) {
  // Ranks alternate between two nodes with one NIC each, so four hops share it: 4 × 7/8 of 4 GB at 10 GB/s.
  EXPECT_THAT(test::run(collective(8, "all_gather", "4GB", "null") + two_tiers,
                        {"system.collectives.all_gather={algorithms: ring, hierarchy: flat}",
                         "network.tiers.outer.accelerators_per_port=4",
                         "system.placement.accelerators=[0, 4, 1, 5, 2, 6, 3, 7]"})
                  .step_time,
              near(1400_ms));
}

TEST(Collectives, ARootHasASharedNicToItself) {
  const std::string gather = collective(8, "gather", "4GB", "nccl") + two_tiers;
  EXPECT_EQ(test::run(gather, {"network.tiers.outer.accelerators_per_port=4"}).step_time, test::run(gather).step_time);
}

TEST(Collectives, OneIdleAcceleratorBarelyChangesAnAllToAll) {
  const auto on_torus = [](int ranks) {
    return test::run(collective(ranks, "all_to_all", "1GB", "nccl") +
                     "network: {tiers: [{kind: torus, shape: [4, 4, 4], bandwidth: 90GB/s}]}");
  };
  EXPECT_THAT(on_torus(63).step_time, near(on_torus(64).step_time, 0.1));
  EXPECT_THAT(test::warning_codes(on_torus(63)), testing::ElementsAre("group_fills_grid_unevenly"));
}

TEST(Collectives, NamingAnAlgorithmThatLacksTheOperationIsAnError) {
  EXPECT_THAT(test::error_of(collective(4, "all_gather", "1GB", "ring") + test::one_switch(),
                             {"system.collectives.all_gather=double_binary_tree"}),
              HasSubstr("system.collectives.all_gather names double_binary_tree, which has no all_gather"));
}

// An all-gather between two GPUs, which swap one of the array's two chunks.
const std::string swap_xml = R"(<algo name="swap" coll="allgather" ngpus="2" nchunksperloop="2">
  <gpu id="0">
    <tb id="0" send="1" recv="-1" chan="0"><step s="0" type="s" cnt="1" depid="-1" deps="-1"/></tb>
    <tb id="1" send="-1" recv="1" chan="0"><step s="0" type="r" cnt="1" depid="-1" deps="-1"/></tb>
  </gpu>
  <gpu id="1">
    <tb id="0" send="0" recv="-1" chan="0"><step s="0" type="s" cnt="1" depid="DEPENDS" deps="0"/></tb>
    <tb id="1" send="-1" recv="0" chan="0"><step s="0" type="r" cnt="1" depid="-1" deps="-1"/></tb>
  </gpu>
</algo>)";

std::string swap_file(const test::Scratch& folder, const std::string& depends) {
  std::string xml = swap_xml;
  return "{file: " + folder.write("swap.xml", xml.replace(xml.find("DEPENDS"), 7, depends)) + "}";
}

TEST(Msccl, MessagesScaleWithTheArrayAndObeyDependencies) {
  // 1 GB each way at once is 10 ms. If GPU 1 sends only after it has received, it is 20 ms.
  const test::Scratch folder;
  EXPECT_THAT(test::run(collective(2, "all_gather", "2GB", swap_file(folder, "-1")) + test::one_switch()).step_time,
              near(10_ms));
  EXPECT_THAT(test::run(collective(2, "all_gather", "2GB", swap_file(folder, "1")) + test::one_switch()).step_time,
              near(20_ms));
}

TEST(Msccl, FaultsAreNamed) {
  const test::Scratch folder;
  const auto error = [&](int ranks, const std::string& op, const std::string& depends) {
    return test::error_of(collective(ranks, op, "2GB", swap_file(folder, depends)) + test::one_switch());
  };
  EXPECT_THAT(error(2, "all_gather", "7"), HasSubstr("swap.xml:7: this step waits for one that does not exist"));
  EXPECT_THAT(error(2, "all_gather", "\""), HasSubstr("swap.xml:7: not valid XML"));
  EXPECT_THAT(error(4, "all_gather", "-1"), HasSubstr("is for 2 ranks"));
  EXPECT_THAT(error(2, "all_reduce", "-1"), HasSubstr("is for all_gather, but is used for all_reduce"));
  EXPECT_THAT(error(2, "all_gather", "0"), HasSubstr("deadlock"));
}

TEST(Fidelity, StepAndMessageAgreeOnOneTierWhereLinksAreNotShared) {
  // On `ideal` no link is shared. On the others none is if each pair has its own link and one chunk runs at a time.
  for (int seed = 0; seed < 400; ++seed) {
    Dice dice(static_cast<std::uint64_t>(seed));
    const std::string backend = dice.pick({"ideal", "flow", "queue"});
    const std::string algorithm = dice.pick({"ring", "direct", "direct2", "halving_doubling"});
    const std::string op = dice.pick({"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "barrier"});
    const std::string kind = backend == "ideal" ? dice.pick({"switch", "fully_connected"}) : "fully_connected";
    const std::string scenario =
        collective(2 + dice.below(16), op, fmt::format("{}kB", 1 + dice.below(100'000)), algorithm) +
        fmt::format("network: {{backend: {}, tiers: [{{kind: {}, bandwidth: 50GB/s, latency: {}ns}}]}}", backend, kind,
                    dice.below(2000));
    const std::string settings = fmt::format(
        "system.collectives={{chunks: {}, active_chunks: {}, endpoint_delay: {}ns, reduction_bandwidth: 1TB/s}}",
        1 + dice.below(4), backend == "ideal" ? 1 + dice.below(3) : 1, dice.below(100));
    const Time by_message = test::run(scenario, {settings, "system.fidelity=message"}).step_time;
    const Time by_step =
        test::run(scenario, {settings, backend == "queue" ? "network.backend=flow" : "system.fidelity=step"}).step_time;
    // Each message rounds up to a picosecond, where a repeated step rounds once.
    ASSERT_LE(std::abs((by_step - by_message).ps), 1000) << scenario << "\n" << settings;
  }
}

TEST(Fidelity, PipelinedTreesAndChainsAgreeOnAnIdealSwitch) {
  for (int ranks = 2; ranks <= 17; ++ranks) {
    for (const auto& [op, algorithm] : {std::pair{"all_reduce", "double_binary_tree"},
                                        {"broadcast", "ring"},
                                        {"reduce", "ring"},
                                        {"broadcast", "halving_doubling"},
                                        {"scatter", "direct"}}) {
      const std::string scenario = collective(ranks, op, "8MB", algorithm) + test::one_switch("50GB/s", "1us");
      EXPECT_EQ(test::run(scenario, {"network.backend=ideal"}).step_time,
                test::run(scenario, {"network.backend=ideal", "system.fidelity=message"}).step_time)
          << scenario;
    }
  }
}

TEST(Bounds, NoResultBeatsBytesOverBandwidth) {
  // Some rank must take in (n - 1)/n of the array through its links, or all of it in a broadcast or a reduce. In an
  // all-reduce by point-to-point messages, the mean rank takes in twice that.
  for (int seed = 0; seed < 600; ++seed) {
    Dice dice(static_cast<std::uint64_t>(seed));
    const int ranks = 2 + dice.below(23);
    const auto op = static_cast<Collective>(dice.below(9));
    const int bytes = 1 + dice.below(10'000'000);
    const std::string algorithm =
        dice.pick({"ring", "direct", "direct3", "halving_doubling", "double_binary_tree", "null"});
    const std::string network =
        fmt::format("backend: {}, {}", dice.pick({"flow", "queue"}), test::random_network(dice, ranks));
    const std::string scenario =
        collective(ranks, name_of(op), fmt::format("{}B", bytes), algorithm) + "network: {" + network + "}";
    const Result result = test::run(scenario, {fmt::format("system.collectives={{chunks: {}, active_chunks: {}}}",
                                                           1 + dice.below(4), 1 + dice.below(3)),
                                               fmt::format("system.fidelity={}", dice.pick({"step", "message"}))});
    const network::Network built = test::build_network(ranks, network);
    std::vector<double> intake(static_cast<Index>(built.topology->vertices()));
    for (LinkId link = 0; link < built.topology->link_count(); ++link) {
      const auto [from, to] = built.topology->ends(link);
      if (from != to) intake[static_cast<Index>(to)] += built.topology->link(link).bandwidth.bytes_per_second;
    }
    const double fastest = *std::max_element(intake.begin(), intake.begin() + ranks);
    const bool is_whole = op == Collective::broadcast || op == Collective::reduce;
    const double share = is_whole ? 1 : (op == Collective::all_reduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
    ASSERT_GE(result.step_time.seconds(), share * bytes / fastest * (1 - 1e-12)) << scenario;
  }
}

}  // namespace
}  // namespace orrery
