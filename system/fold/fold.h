#pragma once

// Folding decides which ranks, groups and links behave alike, so that the engine runs one of each class.
//
// Two ranks are alike if they run the same program at the same speed, and each slot names alike groups. Two groups are
// alike if they have the same plans, and hold as many ranks and load as many links of each class, equally. Two links
// are alike if they have the same bandwidth and carry the same loads of alike groups. Folding finds the fewest classes
// for which all three hold.
//
// Take eight ranks that run one program, with a group for each row and for each column:
//
//   0 1 2 3      They form one class of ranks. The two rows are one class of groups, and the four columns another.
//   4 5 6 7
//
// If rank 0 is a straggler, its row and its column each become a class. That tells apart the ranks in them, and there
// are four classes: {0}, {1, 2, 3}, {4} and {5, 6, 7}.
//
// It starts from the orbits of the placed job (orbits.h), which is why a regular job's ranks are never listed.

#include <span>
#include <vector>

#include "system/ids.h"
#include "system/placed_job.h"

namespace orrery::system {

// Ranks that do the same things at the same times.
struct RankClass {
  Rank representative;  // the lowest
  int size;
  ProgramId program;
  double slowdown;
  NodeId node;                   // of the representative
  std::size_t first_membership;  // a membership is a slot of a rank class
};

// Groups, or channels, that carry the same traffic at the same times.
struct GroupClass {
  GroupId representative;  // the lowest
  int size;
  CommunicatorId communicator;  // none for channels
  int tier;                     // the outermost that each spans
  int memberships;              // how many name this class
  std::size_t first_footprint;
  std::size_t footprint_count;  // one for channels; at step fidelity, one for each traffic of the communicator
};

// The quotient of a placed job: one rank, group and link of each class. A group's footprint weighs on a link class by
// the load that all the groups of its class put on one link of it.
struct FoldedJob {
  IdVector<RankClassId, RankClass> ranks;
  IdVector<GroupClassId, GroupClass> groups;
  std::vector<GroupClassId> group_of_membership;  // none for a slot that is never used
  std::vector<network::Footprint> footprints;
  std::vector<Index> class_of_rank;  // as in Result

  // These two are empty if nothing was folded. The placed job's links and loads serve then.
  std::vector<network::Link> links;
  std::vector<std::vector<network::Load>> loads;
  bool is_folded = false;

  [[nodiscard]] RankClassId class_of(Rank rank) const {
    return RankClassId::at(class_of_rank[static_cast<Index>(rank)]);
  }
  [[nodiscard]] std::size_t membership(RankClassId rank, SlotId slot) const {
    return ranks[rank].first_membership + slot.number();
  }
  [[nodiscard]] GroupClassId group_of(RankClassId rank, SlotId slot) const {
    return group_of_membership[membership(rank, slot)];
  }
  [[nodiscard]] std::span<const network::Footprint> footprints_of(GroupClassId group) const {
    return std::span(footprints).subspan(groups[group].first_footprint, groups[group].footprint_count);
  }
};

// Every class has one member if folding is off, or if jitter or single messages leave no symmetry.
FoldedJob fold(const PlacedJob& placed);

}  // namespace orrery::system
