#include "workload/groups.h"

#include <algorithm>
#include <stdexcept>

namespace orrery::workload {

std::vector<Family::Pair> neighbours(int size, int step, bool wraps) {
  std::vector<Family::Pair> pairs;
  for (int place = 0; place < size; ++place) {
    const int next = wraps ? (place + step % size + size) % size : place + step;
    if (next >= 0 && next < size) pairs.push_back({place, next});
  }
  return pairs;
}

std::size_t Groups::bytes_held() const {
  return listed_.size() * sizeof(Group) + listed_members_.size() * sizeof(Rank) +
         first_slot_.size() * sizeof(std::size_t) + slot_groups_.size() * sizeof(GroupId);
}

GroupId Groups::add(Group group) {
  ++size_;
  return listed_.add(group);
}

GroupId Groups::add(GroupKind kind, GroupNameId name, std::span<const Rank> members) {
  Group group{.kind = kind, .name = name, .size = static_cast<int>(members.size()), .first = members.front()};
  if (members.size() > 1) group.stride = members[1] - members[0];
  const auto breaks_stride = [&](Rank before, Rank after) { return after - before != group.stride; };
  if (std::ranges::adjacent_find(members, breaks_stride) != members.end()) {
    group.listed = static_cast<Index>(listed_members_.size());
    listed_members_.insert(listed_members_.end(), members.begin(), members.end());
  }
  return add(group);
}

void Groups::bind(std::span<const GroupId> slots) {
  first_slot_.push_back(slot_groups_.size());
  slot_groups_.insert(slot_groups_.end(), slots.begin(), slots.end());
}

void Groups::find_clusters(int ranks) {
  for (Group& group : listed_) {
    if (group.kind == GroupKind::subgroup && group.size == ranks) group.kind = GroupKind::cluster;
  }
}

void Groups::add(const Family& family, int ranks) {
  if (ranks % family.axis.span() != 0) throw std::logic_error("the rows of a family do not divide the ranks");
  Numbering numbering{.first = static_cast<Index>(size_)};
  if (family.shape != Family::Shape::rows) {
    numbering.groups_per_row = static_cast<int>(family.pairs.size());
    numbering.pair_from.assign(static_cast<Index>(family.axis.size), no_pair);
    numbering.pair_to = numbering.pair_from;
    for (int which = 0; which < numbering.groups_per_row; ++which) {
      const Family::Pair pair = family.pairs[static_cast<Index>(which)];
      numbering.pair_from[static_cast<Index>(pair.first)] = which;
      numbering.pair_to[static_cast<Index>(pair.second)] = which;
    }
  }
  ranks_ = ranks;
  size_ += static_cast<std::size_t>(ranks / family.axis.size * numbering.groups_per_row);
  numberings_.push_back(std::move(numbering));
  const FamilyId id = families_.add(family);
  for (const SlotId slot : {family.slot, family.receiver_slot}) {
    if (!slot.exists()) continue;
    if (slot.number() >= family_of_slot_.size()) family_of_slot_.resize(slot.number() + 1);
    family_of_slot_[slot] = id;
  }
}

FamilyId Groups::family_of(GroupId group) const {
  const auto after = std::ranges::upper_bound(numberings_, group.number(), {}, &Numbering::first);
  return FamilyId::at(after - numberings_.begin() - 1);
}

GroupId Groups::led_by(Rank rank, FamilyId family) const {
  const int place = families_[family].axis.of(rank);
  if (families_[family].shape == Family::Shape::rows) return in_row_of(rank, place == 0 ? 0 : no_pair, family);
  return in_row_of(rank, numberings_[family].pair_from[static_cast<Index>(place)], family);
}

GroupId Groups::in_row_of(Rank rank, int which, FamilyId family) const {
  if (which == no_pair) return {};
  const Digit axis = families_[family].axis;
  const Numbering& numbering = numberings_[family];
  const int number = (rank / axis.span() * numbering.groups_per_row + which) * axis.stride + rank % axis.stride;
  return GroupId::at(numbering.first + static_cast<Index>(number));
}

Group Groups::in_family(GroupId id) const {
  const FamilyId family_id = family_of(id);
  const Family& family = families_[family_id];
  const Digit axis = family.axis;
  const Digit which{axis.stride, numberings_[family_id].groups_per_row};
  const auto number = static_cast<int>(id.number() - numberings_[family_id].first);
  const Rank row_start = number / which.span() * axis.span() + number % axis.stride;
  Group group{.name = family.name, .size = axis.size, .first = row_start, .stride = axis.stride};
  if (family.shape != Family::Shape::rows) {
    const Family::Pair pair = family.pairs[static_cast<Index>(which.of(number))];
    group.size = 2;
    group.first = row_start + pair.first * axis.stride;
    group.stride = (pair.second - pair.first) * axis.stride;
  }
  if (family.shape == Family::Shape::channels) {
    group.kind = GroupKind::channel;
  } else if (group.size == ranks_) {
    group.kind = GroupKind::cluster;
  }
  return group;
}

GroupId Groups::named_in_family(Rank rank, SlotId slot) const {
  if (slot.number() >= family_of_slot_.size() || !family_of_slot_[slot].exists()) return {};
  const FamilyId id = family_of_slot_[slot];
  const Family& family = families_[id];
  if (family.shape == Family::Shape::rows) return in_row_of(rank, 0, id);
  const auto place = static_cast<Index>(family.axis.of(rank));
  const int from = numberings_[id].pair_from[place];
  const int to = numberings_[id].pair_to[place];
  if (family.shape == Family::Shape::channels) return in_row_of(rank, slot == family.slot ? from : to, id);
  return in_row_of(rank, from == no_pair ? to : from, id);
}

}  // namespace orrery::workload
