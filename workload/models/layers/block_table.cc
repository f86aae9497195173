#include "workload/models/layers/block_table.h"

#include <utility>

namespace orrery::workload::layers {

void BlockTable::append(SegmentId segment, Index place) {
  if (open_ == empty) {
    SequenceId& known = of_one_segment_[std::uint64_t{segment.number()} << 32 | place];
    if (!known.exists()) known = sequences_.add({.before = empty, .last = segment, .place = place});
    open_ = known;
    return;
  }
  SequenceId longer = sequences_[open_].first_longer;
  while (longer.exists() && (sequences_[longer].last != segment || sequences_[longer].place != place))
    longer = sequences_[longer].next_sibling;
  if (!longer.exists()) {
    longer = sequences_.add(
        {.before = open_, .last = segment, .place = place, .next_sibling = sequences_[open_].first_longer});
    sequences_[open_].first_longer = longer;
  }
  open_ = longer;
}

TaskId BlockTable::close(ProgramBuilder& program, StreamId stream) {
  const SequenceId whole = std::exchange(open_, empty);
  TaskId& task = sequences_[whole].task;
  if (task.exists()) return task;

  std::vector<SegmentId> last_first;
  for (SequenceId sequence = whole; sequence != empty; sequence = sequences_[sequence].before)
    last_first.push_back(sequences_[sequence].last);
  Block block;
  for (auto segment = last_first.rbegin(); segment != last_first.rend(); ++segment)
    block.phases.insert(block.phases.end(), segments_[*segment].begin(), segments_[*segment].end());
  task = program.define({.kind = TaskKind::block, .stream = stream, .block = program.define_block(std::move(block))});
  return task;
}

}  // namespace orrery::workload::layers
