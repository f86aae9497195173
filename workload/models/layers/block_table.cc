#include "workload/models/layers/block_table.h"

#include <algorithm>

namespace orrery::workload::layers {

void BlockTable::append(SegmentId segment, Index place) {
  if (open_ == empty) {
    std::vector<SequenceId>& alone = segments_[segment].alone;
    if (place >= alone.size()) alone.resize(place + 1);
    SequenceId& known = alone[place];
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

TaskId BlockTable::define_block(SequenceId whole, ProgramBuilder& program, StreamId stream) const {
  std::size_t count = 0;
  for (SequenceId sequence = whole; sequence != empty; sequence = sequences_[sequence].before)
    count += segments_[sequences_[sequence].last].phases.size();
  Block block{std::vector<Block::Phase>(count)};
  auto end = block.phases.end();
  for (SequenceId sequence = whole; sequence != empty; sequence = sequences_[sequence].before)
    end = std::ranges::copy_backward(segments_[sequences_[sequence].last].phases, end).out;
  return program.define({.kind = TaskKind::block, .stream = stream, .block = program.define_block(std::move(block))});
}

}  // namespace orrery::workload::layers
