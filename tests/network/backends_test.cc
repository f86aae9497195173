#include <algorithm>
#include <map>

#include "network/backends/instant_queue.h"
#include "network/backends/max_min.h"
#include "tests/support/jobs.h"
#include "tests/support/scenarios.h"

namespace orrery::network {
namespace {

using test::arrival_times;
using test::near;
using test::one_switch;
using testing::Each;
using testing::ElementsAre;

constexpr double unbounded = Bandwidth::unlimited().bytes_per_second;

TEST(MaxMin, TheFirstConstraintToFillStopsItsVariables) {
  // x + y ≤ 10 and y + 2z ≤ 9. The second fills at y = z = 3, and x rises to 7. Without y, x is 10 and z is 4.5.
  MaxMin solver;
  solver.add_constraint(10);
  solver.add_constraint(9);
  const std::vector<std::vector<Load>> uses{
      {{0, unit_weight}}, {{0, unit_weight}, {1, unit_weight}}, {{1, 2 * unit_weight}}};
  for (Index variable = 0; variable < 3; ++variable) solver.add(variable, uses[variable], unbounded, 0);
  solver.solve();
  EXPECT_THAT((std::array{solver.value(0), solver.value(1), solver.value(2)}), ElementsAre(7, 3, 3));
  solver.remove(1);
  EXPECT_THAT(solver.solve(), testing::UnorderedElementsAre(0, 2));
  EXPECT_THAT((std::array{solver.value(0), solver.value(2)}), ElementsAre(10, 4.5));
}

TEST(MaxMin, ABoundLeavesTheRestToOthersAndPriorityComesFirst) {
  // On a capacity of 10, the urgent variable takes its bound of 4. Of the other 6, one takes its bound of 1.
  MaxMin solver;
  solver.add_constraint(10);
  const std::vector<Load> use{{0, unit_weight}};
  solver.add(0, use, 1, 0);
  solver.add(1, use, unbounded, 0);
  solver.add(2, use, 4, 1);
  solver.solve();
  EXPECT_THAT((std::array{solver.value(0), solver.value(1), solver.value(2)}), ElementsAre(1, 5, 4));
}

struct Rival {
  std::vector<Load> loads;
  double bound;
  int priority;
};

// Values are max-min fair if they fit, and each is at its bound or is the largest of its priority in a constraint that
// it and those of no lower priority fill.
void expect_fair(const MaxMin& solver, const std::map<Index, Rival>& rivals, std::span<const double> capacities) {
  for (const auto& [index, rival] : rivals) {
    bool is_held = solver.value(index) == rival.bound;
    for (const Load& own : rival.loads) {
      double used = 0;
      double largest = 0;
      for (const auto& [other, peer] : rivals) {
        const auto load = std::ranges::find(peer.loads, own.link, &Load::link);
        if (load == peer.loads.end() || peer.priority < rival.priority) continue;
        used += solver.value(other) * static_cast<double>(load->weight) / unit_weight;
        if (peer.priority == rival.priority) largest = std::max(largest, solver.value(other));
      }
      ASSERT_LE(used, capacities[own.link] * (1 + 1e-9));
      is_held = is_held || (used >= capacities[own.link] * (1 - 1e-9) && solver.value(index) >= largest * (1 - 1e-9));
    }
    ASSERT_TRUE(is_held);
  }
}

TEST(MaxMin, ValuesAreFairAndDoNotDependOnHistoryOrNumbering) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    test::Dice dice(seed);
    std::vector<double> capacities(static_cast<Index>(1 + dice.below(8)));
    MaxMin solver;
    for (double& capacity : capacities) {
      capacity = dice.pick({1.0, 3.0, 10.0, 10.7});
      solver.add_constraint(capacity);
    }
    std::map<Index, Rival> rivals;
    for (int change = 0; change < 100; ++change) {
      const auto index = static_cast<Index>(dice.below(20));
      if (rivals.erase(index) > 0) {
        solver.remove(index);
      } else {
        Rival& rival = rivals[index];
        rival = {{}, dice.pick({unbounded, unbounded, 1.0, 0.1}), dice.one_in(8) ? 1 : 0};
        for (Index link = 0; link < capacities.size(); ++link) {
          if (dice.one_in(3)) rival.loads.push_back({link, unit_weight * dice.pick({1, 3, 3, 6}) / 3});
        }
        solver.add(index, rival.loads, rival.bound, rival.priority);
      }
      if (dice.one_in(2)) continue;
      solver.solve();
      expect_fair(solver, rivals, capacities);
      MaxMin fresh;
      for (const double capacity : capacities) fresh.add_constraint(capacity);
      for (auto rival = rivals.rbegin(); rival != rivals.rend(); ++rival)
        fresh.add(19 - rival->first, rival->second.loads, rival->second.bound, rival->second.priority);
      fresh.solve();
      for (const auto& [variable, rival] : rivals) ASSERT_EQ(solver.value(variable), fresh.value(19 - variable));
    }
  }
}

TEST(InstantQueue, GivesEveryNumberBackInOrderOfTime) {
  test::Dice dice(1);
  InstantQueue queue;
  std::multimap<Time, Index> expected;
  for (Index number = 0; number < 20'000; ++number) {
    const Time when{dice.below(1000)};
    queue.push(when, number);
    expected.emplace(when, number);
    while (!expected.empty() && (dice.one_in(3) || number == 19'999)) {
      ASSERT_EQ(queue.next(), expected.begin()->first);
      const auto [first, last] = expected.equal_range(queue.next());
      const auto entry = std::find_if(first, last, [&](const auto& one) { return one.second == queue.peek(); });
      ASSERT_NE(entry, last);
      ASSERT_EQ(queue.pop(), entry->second);
      expected.erase(entry);
    }
  }
  EXPECT_TRUE(queue.empty());
}

TEST(IdealBackend, MessagesNeverMeet) {
  // Two links of 1 us, and 1 GB at 100 GB/s.
  EXPECT_THAT(arrival_times(3, {{0, 2, 1_GB}, {1, 2, 1_GB}}, one_switch("100GB/s", "1us"), {"network.backend=ideal"}),
              Each(10_ms + 2_us));
}

TEST(IdealBackend, AQuantumRoundsDown) {
  // 2 × 0.3 ns + 120 B at 100 GB/s is 1.8 ns.
  EXPECT_THAT(arrival_times(2, {{0, 1, 120_B}}, one_switch("100GB/s", "0.3ns"),
                            {"network.backend=ideal", "system.time_quantum=1ns"}),
              Each(1_ns));
}

TEST(FlowBackend, TwoSendersShareTheReceiversPort) {
  // 1 GB each into one 100 GB/s port: 50 GB/s apiece, so 20 ms.
  EXPECT_THAT(arrival_times(3, {{0, 2, 1_GB}, {1, 2, 1_GB}}, one_switch()), Each(20_ms));
}

TEST(FlowBackend, RatesChangeWhenAFlowStartsOrEnds) {
  // The first has 2 of its 3 GB left at 10 ms. They share until the second ends at 30 ms, and its last 1 GB takes 10
  // more.
  EXPECT_THAT(arrival_times(3, {{0, 2, 3_GB}, {1, 2, 1_GB, 10_ms}}, one_switch()),
              ElementsAre(near(40_ms), near(30_ms)));
}

TEST(FlowBackend, LatencyHoldsNoBandwidth) {
  // The second waits out its 10 ms of latency while the first moves its bytes.
  EXPECT_THAT(arrival_times(3, {{0, 2, 1_GB}, {1, 2, 1_GB, 10_ms}}, one_switch("100GB/s", "5ms")),
              ElementsAre(20_ms, 30_ms));
}

TEST(FlowBackend, PriorityIsStrict) {
  // The urgent one has the port from 5 ms to 15.
  EXPECT_THAT(
      arrival_times(3, {{0, 2, 1_GB}, {1, 2, 1_GB, 5_ms, 1}}, one_switch(), {"system.collectives.policy=priority"}),
      ElementsAre(near(20_ms), near(15_ms)));
}

TEST(QueueBackend, StoresAndForwardsFirstInFirstOut) {
  // Both reach the switch after 10 ms and 1 us, and then take turns on the last link.
  EXPECT_THAT(arrival_times(3, {{0, 2, 1_GB}, {1, 2, 1_GB}}, one_switch("100GB/s", "1us"), {"network.backend=queue"}),
              ElementsAre(20_ms + 2_us, 30_ms + 2_us));
}

}  // namespace
}  // namespace orrery::network
