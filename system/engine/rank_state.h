#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "system/engine/compute_time.h"
#include "system/engine/program_shape.h"

namespace orrery::system {

enum class OpState : std::uint8_t { blocked, ready, started, flowing, finished };

// Four bytes, as there is one for every operation of every rank class.
struct OpProgress {
  Index parents_left : 29;
  OpState state : 3;
};

// Operations whose parents have all finished. The first in the program comes out first.
class ReadyOps {
 public:
  [[nodiscard]] bool empty() const { return !first_.exists(); }
  void push(OpId op) {
    if (empty()) {
      first_ = op;
      return;
    }
    others_.push_back(std::max(first_, op));
    std::push_heap(others_.begin(), others_.end(), std::greater{});
    first_ = std::min(first_, op);
  }
  OpId pop() {
    if (others_.empty()) return std::exchange(first_, OpId{});
    std::pop_heap(others_.begin(), others_.end(), std::greater{});
    const OpId op = std::exchange(first_, others_.back());
    others_.pop_back();
    return op;
  }

 private:
  OpId first_;                // there is seldom another
  std::vector<OpId> others_;  // a heap
};

struct StreamState {
  ReadyOps ready;
  OpId running;

  // Of running compute. The speed may change several times within an instant, and only the last counts.
  Pace pace;
  Pace pace_before_change;
  Time changed_at;
};

// How far a rank class has got through its program.
struct RankState {
  static constexpr Index mask_bits = 64;

  const ProgramShape* shape = nullptr;
  IdVector<OpId, OpProgress> ops;
  IdVector<StreamId, StreamState> streams;
  ReadyOps ready_without_stream;
  std::uint64_t streams_to_fill = 0;  // a bit for each that may be able to start something, modulo `mask_bits`
  int flowing_collectives = 0;        // outside blocks
  bool is_in_block = false;
  bool awaits_start = false;   // it is on the engine's list of ranks that may start something
  bool awaits_retime = false;  // and of those whose kernels may have changed speed

  void mark_to_fill(StreamId stream) { streams_to_fill |= std::uint64_t{1} << stream.number() % mask_bits; }

  void make_ready(OpId op) {
    ops[op].state = OpState::ready;
    const StreamId stream = shape->task_of(op).stream;
    if (!stream.exists()) return ready_without_stream.push(op);
    streams[stream].ready.push(op);
    mark_to_fill(stream);
  }
};

}  // namespace orrery::system
