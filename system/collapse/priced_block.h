#pragma once

#include <vector>

#include "system/block_usage.h"
#include "system/placed_job.h"

namespace orrery::system {

// A block with its tasks looked up. It serves every rank that runs the program.
struct PricedBlock {
  struct Phase {
    Time work;        // before any straggler or jitter; zero if the phase has none
    Index place = 0;  // of the work among the block's tasks
    bool is_host = false;
    bool yields = false;  // collectives slow the work

    SlotId slot;         // of the collective, if there is one
    Index call = 0;      // its place among the block's collectives on that slot
    Index exposure = 0;  // in `no_usage.exposed`

    Bytes held;  // what the block has taken, less what it has given back, once this phase has started
    Bytes work_frees;
    Bytes collective_frees;
  };

  BlockId id;
  std::vector<Phase> phases;
  BlockUsage no_usage;  // zeros, with an entry for each kind of collective
};

IdVector<BlockId, PricedBlock> price_blocks(const PlacedJob& placed, ProgramId program);

// Whether the engine can run the job's blocks whole. If not, they must be written out. It needs:
// - groups that move in lock step, so no message fidelity and no imported algorithm;
// - members of a group that run blocks of the same ids in the same order, with as many collectives in each;
// - work that takes some time, since the order of events within an instant is the engine's alone to decide.
bool can_collapse(const PlacedJob& placed);

}  // namespace orrery::system
