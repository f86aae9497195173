#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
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

// A stream's ready operations, whose parents have all finished, and the one that it is running.
class StreamState {
 public:
  OpId running;

  [[nodiscard]] bool has_ready() const { return first_.exists(); }
  void push(OpId op) {
    if (has_ready()) return push_another(op);
    first_ = op;
  }
  // The first in the program.
  OpId pop() {
    const OpId op = first_;
    first_ = {};
    if (others_ && !others_->empty()) first_ = pop_another();
    return op;
  }

 private:
  void push_another(OpId op);
  OpId pop_another();

  OpId first_;                                 // there is seldom another
  std::unique_ptr<std::vector<OpId>> others_;  // a heap
};

// Of a stream's running compute. The speed may change several times within an instant, and only the last counts.
struct StreamPace {
  Pace now;
  Pace before_change;
  Time changed_at;
};

// How far a rank class has got through its program.
class RankState {
 public:
  static constexpr Index mask_bits = 64;

  const ProgramShape* shape = nullptr;
  std::uint64_t streams_to_fill = 0;  // a bit for each that may be able to start something, modulo `mask_bits`
  int flowing_collectives = 0;        // outside blocks
  bool is_in_block = false;
  bool has_streamless_ready = false;
  bool awaits_start = false;   // it is on the engine's list of ranks that may start something
  bool awaits_retime = false;  // and of those whose kernels may have changed speed

  [[nodiscard]] Index stream_count() const { return stream_count_; }
  [[nodiscard]] OpProgress& op(OpId id) const { return ops_[std::size_t{id.number()} * stride_]; }
  [[nodiscard]] StreamState& stream(StreamId id) const { return streams_[std::size_t{id.number()} * stride_]; }
  [[nodiscard]] StreamPace& pace(StreamId id) const { return paces_[std::size_t{id.number()} * stride_]; }
  // Holds the ready operations that have no stream.
  [[nodiscard]] StreamState& streamless() const { return stream(StreamId::at(stream_count_)); }

  void mark_to_fill(StreamId id) { streams_to_fill |= std::uint64_t{1} << id.number() % mask_bits; }

  // A rank goes through its arrays in order, but too many do so at once for the processor to notice.
  void prefetch_after(OpId id) const {
    constexpr Index lead = 12;  // operations
    const workload::Program& graph = *shape->graph;
    const Index ahead = id.number() + lead;
    if (ahead >= graph.ops.size()) return;
    __builtin_prefetch(graph.ops.data() + ahead);
    __builtin_prefetch(graph.first_successor.data() + ahead);
    __builtin_prefetch(graph.successor_list.data() + graph.first_successor[id.number() + lead / 2]);
    __builtin_prefetch(&op(OpId::at(ahead)));
  }

  void make_ready(OpId id) {
    op(id).state = OpState::ready;
    if (const StreamId own = shape->task_of(id).stream; own.exists()) {
      stream(own).push(id);
      mark_to_fill(own);
    } else {
      streamless().push(id);
      has_streamless_ready = true;
    }
  }

 private:
  friend class RankStates;

  OpProgress* ops_ = nullptr;
  StreamState* streams_ = nullptr;
  StreamPace* paces_ = nullptr;
  Index stride_ = 1;
  Index stream_count_ = 0;
};

// The state of every rank class, with the operations that have no parents ready. Ranks of one shape tend to be at the
// same operation together, so their entries for an operation, or for a stream, lie side by side.
class RankStates {
 public:
  RankStates(const workload::Job& job, const FoldedJob& folded);

  RankState& operator[](RankClassId rank) { return ranks_[rank]; }
  const RankState& operator[](RankClassId rank) const { return ranks_[rank]; }

 private:
  struct Tables {
    std::vector<OpProgress> ops;
    std::vector<StreamState> streams;
    std::vector<StreamPace> paces;
  };

  void set_up(const ProgramShape& shape, const std::vector<RankClassId>& ranks);

  IdVector<ProgramId, std::shared_ptr<const ProgramShape>> shapes_;
  std::vector<Tables> tables_;  // for each shape
  IdVector<RankClassId, RankState> ranks_;
};

}  // namespace orrery::system
