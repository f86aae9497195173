#pragma once

#include <span>
#include <vector>

#include "system/fold/fold.h"

namespace orrery::system {

// Which groups can get in the way of the collectives inside blocks, because they use the same links.
class SharedLinks {
 public:
  using Members = IdVector<GroupClassId, std::vector<RankClassId>>;

  // `members` lists, in order, the ranks that run blocks on each group. It is empty for a group outside blocks.
  SharedLinks(const FoldedJob& folded, const Members& members);

  // Whether a group in blocks shares a link with another such group that can flow at the same time. Two with a member
  // in common cannot, since a block runs one collective at a time.
  [[nodiscard]] bool is_contended(GroupClassId group) const { return is_contended_[group.number()]; }

  // For a group outside blocks: the groups in blocks whose links it uses, other than those that are contended anyway.
  [[nodiscard]] std::span<const GroupClassId> disturbed_by(GroupClassId group) const {
    return {disturbed_.data() + first_disturbed_[group.number()],
            disturbed_.data() + first_disturbed_[group.number() + 1]};
  }

 private:
  std::vector<bool> is_contended_;
  std::vector<std::size_t> first_disturbed_{0};  // an entry for each group, and one more
  std::vector<GroupClassId> disturbed_;
};

}  // namespace orrery::system
