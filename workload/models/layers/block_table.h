#pragma once

#include <utility>
#include <vector>

#include "workload/program.h"

namespace orrery::workload::layers {

// Joins segments, which are a few phases each, into blocks. A sequence of segments that comes again gets the same
// block.
//
// A segment is appended with its place in the model, and sequences differ if their places do. So programs that differ
// only in the sizes of their layers number their blocks alike, which their groups need in order to collapse.
class BlockTable {
 public:
  using SegmentId = Id<struct SegmentTag>;
  using SequenceId = Id<struct SequenceTag>;

  SegmentId define(std::vector<Block::Phase> phases) { return segments_.add({std::move(phases)}); }

  void append(SegmentId segment, Index place);
  [[nodiscard]] bool is_open() const { return open_ != empty; }
  // What has been appended since the last block was closed. To reopen it is to append all that again.
  [[nodiscard]] SequenceId open_sequence() const { return open_; }
  void reopen(SequenceId sequence) { open_ = sequence; }
  // The task that runs what has been appended since the last call. It is defined when it is first needed.
  TaskId close(ProgramBuilder& program, StreamId stream) {
    const SequenceId whole = std::exchange(open_, empty);
    TaskId& task = sequences_[whole].task;
    if (!task.exists()) task = define_block(whole, program, stream);
    return task;
  }

 private:
  static constexpr SequenceId empty = SequenceId::at(0);

  struct Segment {
    std::vector<Block::Phase> phases;
    std::vector<SequenceId> alone{};  // by place, the sequences of just this: too many to chain as siblings
  };
  // Sequences form a trie.
  struct Sequence {
    SequenceId before{};  // without its last segment
    SegmentId last{};
    Index place = 0;
    SequenceId first_longer{};  // the first of those that add a segment to it
    SequenceId next_sibling{};
    TaskId task{};
  };

  TaskId define_block(SequenceId whole, ProgramBuilder& program, StreamId stream) const;

  IdVector<SegmentId, Segment> segments_;
  IdVector<SequenceId, Sequence> sequences_{Sequence{}};
  SequenceId open_ = empty;
};

}  // namespace orrery::workload::layers
