#pragma once

#include <compare>
#include <functional>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace orrery::system {

// Queues of chunks, each of which runs a few at a time. Queues may share a log: whichever first starts a chunk writes
// it there, and the others start theirs in the same order, so that a group's members cannot deadlock when they drift.
class ChunkQueues {
 public:
  // The least goes first.
  struct Key {
    std::int64_t precedence;
    double size;
    Time since;
    Index sequence;  // the collective's, in its group
    Index visit;     // in its plan

    auto operator<=>(const Key&) const = default;
  };

  explicit ChunkQueues(int capacity) : capacity_(capacity) {}

  // Each returns the first of `count` new ones. The new queues follow the logs from `first_log` on, if it is given.
  Index add_logs(Index count);
  Index add_queues(Index count, Index first_log = no_index);

  void push(Index queue, Key key, Index chunk);
  // One of the queue's chunks has ended.
  void release(Index queue);
  // Calls `start(chunk)` for each that may start now.
  void dispatch(const std::function<void(Index)>& start);
  [[nodiscard]] bool has_work() const { return !changed_.empty(); }

 private:
  struct Waiting {
    Key key;
    Index chunk;
  };
  struct Queue {
    std::vector<Waiting> waiting;
    int running = 0;
    Index log = no_index;
    Index followed = 0;
    bool changed = false;
  };

  void touch(Index queue);
  Index take_next(Queue& queue);

  int capacity_;
  std::vector<Queue> queues_;
  std::vector<std::vector<std::pair<Index, Index>>> logs_;  // (sequence, visit)
  std::vector<Index> changed_;
};

}  // namespace orrery::system
