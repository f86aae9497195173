#pragma once

// Sorts the links that have been routed over into orbits, and checks that each group treats an orbit's links alike.
//
// Swapping two values of a digit outside a group only turns it into another group. A digit within it reorders the
// members, and an algorithm may tell them apart. A ring loads each member's port equally, so the ports stay one orbit.
// A tree loads its leaves' ports less, and then the digits that identify those ports must be pinned.

#include <vector>

#include "network/footprints.h"
#include "system/fold/orbits.h"

namespace orrery::system {

// Orbits are numbered in order of first use. With no symmetric digits, they are the router's links as they stand.
class LinkOrbits {
 public:
  LinkOrbits() = default;
  // `loads` is how many the footprints have in all.
  LinkOrbits(const Orbits& orbits, const network::Footprints& router, const network::Topology& topology,
             std::size_t loads);

  // Replaces a footprint's loads on the router's links by one load for each orbit: that on any link of it that the
  // group uses. Returns the digits that must be pinned for that to be true; the footprint is of no use unless none are.
  [[nodiscard]] DigitSet condense(network::Footprint& footprint, DigitSet within_group);

  // One link of each orbit.
  [[nodiscard]] const std::vector<network::Link>& links() const { return is_trivial_ ? router_->links() : links_; }
  [[nodiscard]] int size(Index orbit) const { return is_trivial_ ? 1 : orbits_[orbit].size; }
  // How many of an orbit's links a group uses, if it uses any.
  [[nodiscard]] int links_per_group(Index orbit, DigitSet within_group) const {
    return is_trivial_ ? 1 : product_of_cells(orbit, within_group);
  }

 private:
  struct Orbit {
    DigitSet identifying;
    int size = 1;
  };
  // What one footprint has put on an orbit.
  struct Tally {
    int links = 0;
    std::int64_t weight = 0;
    bool is_even = true;
  };

  void add_orbit(const network::Symmetry& network, network::Symmetry::Site site, const Orbits& orbits);
  [[nodiscard]] int product_of_cells(Index orbit, DigitSet digits) const;

  const network::Footprints* router_ = nullptr;
  bool is_trivial_ = true;
  std::size_t digits_ = 0;
  std::vector<Index> orbit_of_link_;
  std::vector<Orbit> orbits_;
  std::vector<int> cell_sizes_;  // by orbit, then by digit
  std::vector<network::Link> links_;
  std::vector<network::Load> loads_;  // never outgrows its room, since footprints point into it
  std::vector<Tally> tallies_;
};

}  // namespace orrery::system
