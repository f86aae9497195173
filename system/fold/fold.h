#pragma once

#include <span>
#include <vector>

#include "system/placed_job.h"

namespace orrery::system {

// Ranks that do the same things at the same times.
struct RankClass {
  Rank representative;  // the lowest
  int size;
  std::size_t first_membership;  // a membership is a slot of a rank class
};

struct GroupClass {
  GroupId representative;
  int size;
  int memberships;
  std::size_t first_footprint;
};

// The quotient of a placed job: one rank, group and link of each kind. A group's footprint weighs on a link class by
// the load that all the groups of its class put on one link of it.
struct FoldedJob {
  std::vector<Index> class_of_rank;
  std::vector<RankClass> ranks;
  std::vector<Index> group_of_membership;  // no_index for a slot that is never used
  std::vector<GroupClass> groups;
  std::vector<network::Footprint> footprints;

  // These two are empty if nothing was folded. The placed job's links and loads serve then.
  std::vector<network::Link> links;
  std::vector<std::vector<network::Load>> loads;
  bool is_folded = false;

  [[nodiscard]] std::size_t membership(Index rank_class, Index slot) const {
    return ranks[rank_class].first_membership + slot;
  }
};

// Every class has one member if folding is off, or if jitter or single messages leave no symmetry.
FoldedJob fold(const PlacedJob& placed);

}  // namespace orrery::system
