#include "system/collapse/lock_step.h"

#include <algorithm>

namespace orrery::system {

std::vector<Time> longest_work_between(std::span<const MemberBlock> members) {
  std::vector<Time> longest;
  for (const MemberBlock& member : members) {
    SlotId only_slot;
    Time work;
    for (const PricedBlock::Phase& phase : member.block->phases) {
      work += phase.work.scaled(member.slowdown);
      if (!phase.slot.exists()) continue;
      if (phase.work.ps > 0 || (only_slot.exists() && phase.slot != only_slot)) return {};
      only_slot = phase.slot;
      if (phase.call > longest.size()) longest.emplace_back();
      if (phase.call > 0) longest[phase.call - 1] = std::max(longest[phase.call - 1], work);
      work = {};
    }
  }
  return longest;
}

}  // namespace orrery::system
