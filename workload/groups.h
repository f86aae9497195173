#pragma once

#include <span>
#include <vector>

#include "core/digit.h"
#include "workload/ids.h"

namespace orrery::workload {

using FamilyId = Id<struct FamilyTag>;

enum class GroupKind : std::uint8_t {
  cluster,   // all ranks, or those that differ only in some of the network's dimensions
  subgroup,  // any other set that runs collectives
  channel,   // a sender, then a receiver; their messages match first in, first out
};

struct Group {
  GroupKind kind = GroupKind::subgroup;
  GroupNameId name{};
  int size = 0;
  Rank first = 0;
  Rank stride = 1;
  Index listed = no_index;  // where its members start in the job's list of them, if no stride gives them
};

// Groups that repeat over all ranks. A row is a set of ranks that differ only in `axis`: of 8 ranks, the rows of the
// axis {2, 2} are {0, 2}, {1, 3}, {4, 6} and {5, 7}. Groups are numbered in order of their first member.
struct Family {
  enum class Shape : std::uint8_t {
    rows,      // each row is a group
    pairs,     // in each row, each of `pairs` is a group
    channels,  // or a channel, from its first place to its second
  };
  struct Pair {
    int first;
    int second;
  };

  Shape shape = Shape::rows;
  GroupNameId name{};
  Digit axis{};
  SlotId slot{};           // that a member names its group by; of a channel, the sender's
  SlotId receiver_slot{};  // of a channel
  // Places in a row, in order of the first. No place uses one slot for two of them.
  std::vector<Pair> pairs{};
};

// Each place of a row with the one that is `step` on. If it wraps, the row's start comes after its end.
std::vector<Family::Pair> neighbours(int size, int step, bool wraps);

// A job's groups and channels, and which of them each slot of each rank names. They are either listed one by one, or
// stated as families and worked out on demand.
class Groups {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] IdRange<GroupId> ids() const { return {size_}; }
  [[nodiscard]] Group operator[](GroupId id) const { return families_.empty() ? listed_[id] : in_family(id); }
  [[nodiscard]] Rank member(const Group& group, int position) const {
    if (group.listed == no_index) return group.first + position * group.stride;
    return listed_members_[group.listed + static_cast<Index>(position)];
  }
  // None if the rank leaves the slot unbound. The slot is one of those of the rank's program.
  [[nodiscard]] GroupId named_by(Rank rank, SlotId slot) const {
    if (!are_listed()) return named_in_family(rank, slot);
    return slot_groups_[first_slot_[static_cast<Index>(rank)] + slot.number()];
  }
  [[nodiscard]] std::size_t bytes_held() const;

  [[nodiscard]] bool are_listed() const { return !first_slot_.empty(); }
  GroupId add(Group group);
  GroupId add(GroupKind kind, GroupNameId name, std::span<const Rank> members);
  // Gives the next rank its groups, slot by slot.
  void bind(std::span<const GroupId> slots);
  // Makes a cluster group of each listed subgroup that holds all the ranks.
  void find_clusters(int ranks);

  [[nodiscard]] const IdVector<FamilyId, Family>& families() const { return families_; }
  void add(const Family& family, int ranks);
  [[nodiscard]] FamilyId family_of(GroupId group) const;
  // The family's group whose first member is `rank`, if there is one.
  [[nodiscard]] GroupId led_by(Rank rank, FamilyId family) const;

 private:
  // A family's share of the ids. A group's number in its family has three digits: the part of its ranks below the axis,
  // which of its row's groups it is, and the part of its ranks above the axis.
  struct Numbering {
    Index first;
    int groups_per_row = 1;
    // By place, the pair that it is the first of, and the second; or `no_pair`.
    std::vector<int> pair_from{};
    std::vector<int> pair_to{};
  };
  static constexpr int no_pair = -1;

  [[nodiscard]] Group in_family(GroupId id) const;
  [[nodiscard]] GroupId named_in_family(Rank rank, SlotId slot) const;
  [[nodiscard]] GroupId in_row_of(Rank rank, int which, FamilyId family) const;

  std::size_t size_ = 0;

  IdVector<GroupId, Group> listed_;
  std::vector<Rank> listed_members_;
  std::vector<std::size_t> first_slot_;  // by rank
  std::vector<GroupId> slot_groups_;

  int ranks_ = 0;
  IdVector<FamilyId, Family> families_;
  IdVector<FamilyId, Numbering> numberings_;
  IdVector<SlotId, FamilyId> family_of_slot_;
};

}  // namespace orrery::workload
