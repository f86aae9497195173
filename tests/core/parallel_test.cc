#include "core/parallel.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "core/error.h"

namespace orrery {
namespace {

using testing::Each;
using testing::StrEq;
using testing::ThrowsMessage;

TEST(ParallelLoop, OneThreadWithNoProgressIsTheCallersAndGoesInOrder) {
  const std::thread::id caller = std::this_thread::get_id();
  std::vector<std::size_t> order;
  const auto work = [&](std::size_t index, const Progress& /*goes_on*/) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    order.push_back(index);
  };
  for_each_index(4, 1, work, {});
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2, 3));
}

TEST(ParallelLoop, NestedLoopsVisitEachItemOnce) {
  constexpr std::size_t side = 50;
  for (const int threads : {0, 1, 5}) {
    std::vector<int> visits(side * side);
    const auto row = [&](std::size_t index, const Progress& /*goes_on*/) {
      for_runs(side, 4, [&](std::size_t first, std::size_t last) {
        for (std::size_t column = first; column < last; ++column) ++visits[index * side + column];
      });
    };
    for_each_index(side, threads, row, {});
    EXPECT_THAT(visits, Each(1));
  }
}

TEST(ParallelLoop, TheLowestIndexsErrorWinsThoughItComesLast) {
  // Index 0 fails only once index 2 has been told of index 1's failure. That takes three threads, on any machine.
  std::atomic<bool> third_started = false;
  std::atomic<bool> third_stopped = false;
  const auto work = [&](std::size_t index, const Progress& goes_on) {
    if (index == 0) {
      third_stopped.wait(false);
      throw InputError(goes_on(0) ? "first" : "stopped by a later index");
    }
    if (index == 1) {
      third_started.wait(false);
      throw InputError("second");
    }
    EXPECT_EQ(index, 2U);
    third_started = true;
    third_started.notify_all();
    while (goes_on(0)) std::this_thread::yield();
    third_stopped = true;
    third_stopped.notify_all();
  };
  EXPECT_THAT([&] { for_each_index(100, 3, work, {}); }, ThrowsMessage<InputError>(StrEq("first")));
}

TEST(ParallelLoop, ProgressRunsOnTheCallersThreadAndItsStopReachesRunningWork) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> started = 0;
  const auto endless = [&](std::size_t /*index*/, const Progress& goes_on) {
    ++started;
    while (goes_on(0)) std::this_thread::yield();
  };
  const auto stop_once_started = [&](double done) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_EQ(done, 0);
    return started == 0;
  };
  EXPECT_THROW(for_each_index(100, 1, endless, stop_once_started), Stopped);
  EXPECT_EQ(started, 1);
}

}  // namespace
}  // namespace orrery
