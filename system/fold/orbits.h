#pragma once

// An orbit is a set of ranks, groups or links that are known to be alike from how the job and the network were stated,
// before anything is routed. Only one group of each orbit is matched and routed, and folding merges orbits into
// classes. Where nothing is known, each orbit has one member, and the same code runs.
//
// The values of each free digit fall into cells: two share a cell if swapping them leaves every program, straggler and
// degraded link where it was. An orbit of ranks is a choice of one cell for each free digit, and one value for the
// rest of the number. With the digits {1, 8} and {8, 4} and rank 10 a straggler, the cells are {2} and the other seven,
// and {1} and the other three. So there are four orbits, of 21, 3, 7 and 1 ranks, whose lowest are 0, 2, 8 and 10.

#include <bitset>
#include <span>
#include <vector>

#include "system/fold/free_digits.h"
#include "system/stragglers.h"

namespace orrery::system {

using RankOrbitId = Id<struct RankOrbitTag>;
using GroupOrbitId = Id<struct GroupOrbitTag>;

// A free digit with its values in cells. Cells are numbered in order of their lowest value.
struct SymmetricDigit : FreeDigit {
  struct Cell {
    int lowest;
    int size;
  };

  std::vector<Cell> cells{};
  std::vector<Index> cell_of_value{};

  [[nodiscard]] const Cell& cell_of(int value) const { return cells[cell_of_value[static_cast<Index>(value)]]; }
};

// Some of a list of digits, by their place in it. Each digit at least doubles the ranks, which an int counts.
using DigitSet = std::bitset<32>;

// The free digits that have any two values alike. There are none unless the job, the map and the network are regular.
std::vector<SymmetricDigit> symmetric_digits(const workload::Job& job, const NodeMap& nodes, const Slowdowns& slowdowns,
                                             const network::Topology& topology);

// The orbits of a job's ranks and groups, numbered in order of their lowest member, which represents them.
class Orbits {
 public:
  struct RankOrbit {
    Rank representative;
    int size;
  };
  struct GroupOrbit {
    GroupId representative;
    int size;
    DigitSet within;  // the digits in which a group's members differ
  };

  Orbits(const workload::Job& job, std::vector<SymmetricDigit> digits);

  [[nodiscard]] const workload::Job& job() const { return *job_; }
  [[nodiscard]] const std::vector<SymmetricDigit>& digits() const { return digits_; }
  [[nodiscard]] const IdVector<RankOrbitId, RankOrbit>& ranks() const { return ranks_; }
  [[nodiscard]] const IdVector<GroupOrbitId, GroupOrbit>& groups() const { return groups_; }
  [[nodiscard]] GroupOrbitId orbit_of(GroupId group) const {
    return digits_.empty() ? GroupOrbitId::at(group.number()) : orbit_in_family(group);
  }
  // Turns a number for each orbit of ranks into one for each rank.
  [[nodiscard]] std::vector<Index> by_rank(std::vector<Index> by_orbit) const;
  // The finer orbits that are left when each value of those digits stays apart.
  [[nodiscard]] Orbits with_pinned(DigitSet pinned) const;

 private:
  void list_ranks();
  void list_groups(workload::FamilyId family);
  [[nodiscard]] RankOrbitId orbit_of_rank(Rank rank) const;
  [[nodiscard]] GroupOrbitId orbit_in_family(GroupId group) const;

  const workload::Job* job_;
  std::vector<SymmetricDigit> digits_;
  IdVector<RankOrbitId, RankOrbit> ranks_;
  IdVector<GroupOrbitId, GroupOrbit> groups_;
  // The orbit of the groups whose first members are in an orbit of ranks.
  IdVector<workload::FamilyId, IdVector<RankOrbitId, GroupOrbitId>> led_by_;
};

}  // namespace orrery::system
