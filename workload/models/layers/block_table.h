#pragma once

#include <unordered_map>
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

  SegmentId define(std::vector<Block::Phase> phases) { return segments_.add(std::move(phases)); }

  void append(SegmentId segment, Index place);
  [[nodiscard]] bool is_open() const { return open_ != empty; }
  // The task that runs what has been appended since the last call. It is defined when it is first needed.
  TaskId close(ProgramBuilder& program, StreamId stream);

 private:
  // Sequences form a trie.
  using SequenceId = Id<struct SequenceTag>;
  static constexpr SequenceId empty = SequenceId::at(0);

  struct Sequence {
    SequenceId before{};  // without its last segment
    SegmentId last{};
    Index place = 0;
    SequenceId first_longer{};  // the first of those that add a segment to it
    SequenceId next_sibling{};
    TaskId task{};
  };

  IdVector<SegmentId, std::vector<Block::Phase>> segments_;
  IdVector<SequenceId, Sequence> sequences_{Sequence{}};
  std::unordered_map<std::uint64_t, SequenceId> of_one_segment_;  // these are too many to chain as siblings
  SequenceId open_ = empty;
};

}  // namespace orrery::workload::layers
