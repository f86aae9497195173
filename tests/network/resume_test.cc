#include <algorithm>
#include <map>

#include "network/backends/kinds.h"
#include "tests/support/jobs.h"
#include "tests/support/scenarios.h"

namespace orrery::network {
namespace {

using Finishes = std::map<std::uint64_t, Time>;

// Runs a backend until everything that is due up to `limit` has happened.
void run_until(Backend& backend, Time now, Time limit, Finishes& finishes) {
  std::vector<std::uint64_t> finished;
  for (now = backend.next(now); now <= limit && now != Time::never(); now = backend.next(now)) {
    backend.advance(now, finished);
    for (const std::uint64_t token : finished) finishes[token] = now;
    finished.clear();
  }
}

const std::vector<Link> three_links{{100_GBps, {}}, {70_GBps, {}}, {30_GBps, {}}};
const std::vector<std::vector<Load>> routes{{{0, unit_weight}},
                                            {{0, unit_weight}, {1, 3 * unit_weight}},
                                            {{1, unit_weight / 3}, {2, unit_weight}},
                                            {{2, unit_weight}}};

Transfer random_transfer(test::Dice& dice) {
  return {.footprint = {dice.pick({Time{}, 1_ns, 7_us}), 30_GBps, routes[static_cast<Index>(dice.below(4))]},
          .bytes = 1e6 * (1 + dice.below(1000)) / 7,
          .repeat = dice.pick({1, 1, 3}),
          .pause = dice.pick({Time{}, 3_ns, 1_ms}),
          .rate_cap = dice.pick({Bandwidth::unlimited(), 20_GBps}),
          .priority = dice.pick({0, 0, 1})};
}

TEST(TimeAlone, IsLatencyThenBytesThenThePause) {
  // Three repeats of 1 us, 3 GB at 30 GB/s, and 2 us.
  const Transfer transfer{{1_us, 30_GBps, routes[3]}, 3e9, 3, 2_us};
  for (const BackendKind& kind : {ideal_backend(), flow_backend()})
    EXPECT_EQ(kind.make(three_links, {})->time_alone(transfer), 300_ms + 9_us) << kind.name;
}

TEST(TimeAlone, HasNoAnswerForWhatFlowSlicesOrForNoBytesOrOnQueues) {
  const auto flow = flow_backend().make(three_links, {});
  EXPECT_EQ(flow->time_alone({{1_ms, 30_GBps, routes[3]}, 1e3, 4}), std::nullopt);
  EXPECT_EQ(flow->time_alone({{1_ms, 30_GBps, routes[3]}, 0}), std::nullopt);
  EXPECT_EQ(queue_backend().make(three_links, {})->time_alone({{1_ms, 30_GBps, routes[3]}, 1e3}), std::nullopt);
}

TEST(Resume, GoesOnAsIfTheTransferHadBeenStarted) {
  int compared = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    test::Dice dice(seed);
    const BackendKind kind = dice.one_in(5) ? ideal_backend() : flow_backend();
    const Transfer first = random_transfer(dice);
    const std::optional<Time> alone = kind.make(three_links, {})->time_alone(first);
    if (!alone) continue;
    const Time started = 5_us;
    // At its start, as its latency ends, as its pause begins, just before its end, or anywhere.
    const Time now = started + dice.pick({Time{}, first.footprint.latency * first.repeat,
                                          std::min(*alone - first.pause * first.repeat, *alone - Time{1}),
                                          *alone - Time{1}, Time{alone->ps / 100 * dice.below(100)}});
    std::vector<Transfer> others(static_cast<Index>(dice.below(4)));
    for (Transfer& other : others) other = random_transfer(dice);
    const auto earlier = static_cast<Index>(dice.below(static_cast<int>(others.size()) + 1));

    const auto finishes = [&](bool resumes) {
      const std::unique_ptr<Backend> backend = kind.make(three_links, {});
      Finishes all;
      if (!resumes) backend->start(started, first, 0);
      if (!resumes && now > started) run_until(*backend, started, now, all);
      for (Index i = 0; i <= others.size(); ++i) {
        if (resumes && i == earlier) backend->resume(started, now, first, 0);
        if (i < others.size()) backend->start(now, others[i], i + 1);
      }
      run_until(*backend, now, Time::never(), all);
      return all;
    };
    const Finishes expected = finishes(false);
    ASSERT_EQ(finishes(true), expected) << "seed " << seed;
    ASSERT_EQ(expected.size(), others.size() + 1);
    if (others.empty()) {
      ASSERT_EQ(expected.at(0), started + *alone) << "seed " << seed;
    }
    ++compared;
  }
  EXPECT_GT(compared, 1000);
}

}  // namespace
}  // namespace orrery::network
