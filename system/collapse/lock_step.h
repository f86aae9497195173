#pragma once

#include <optional>
#include <span>
#include <vector>

#include "system/collapse/priced_block.h"

namespace orrery::system {

// One member's part in a block.
struct MemberBlock {
  const PricedBlock* block;
  double slowdown;  // of a straggler
};

// If a block's collectives all run on one group, with no work beside them, its members leave each of them together, and
// the next one starts after the longest work that any member has in between. Returns that time for each collective but
// the first, or nothing for any other block.
std::vector<Time> longest_work_between(std::span<const MemberBlock> members);

// A group that goes through such a block as one, with its collectives on the backend. Its members' own times are
// written only when they are needed, so that a collective costs the same however many members there are.
struct LockStep {
  struct FlowTimes {
    Time start;
    Time end = Time::never();
  };

  BlockId block;  // none while the members go on their own
  Index first_call = 0;
  std::vector<FlowTimes> flows;  // of the calls from that one on
  bool has_moved_on = false;     // the work after the last of those has started

  [[nodiscard]] Index last_call() const { return first_call + static_cast<Index>(flows.size()) - 1; }
};

}  // namespace orrery::system
