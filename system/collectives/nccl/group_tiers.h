#pragma once

#include <vector>

#include "system/collectives/group_shape.h"

namespace orrery::system::nccl {

// The part of a group that one tier joins. The axes of a torus or mesh are one tier.
struct GroupTier {
  int size = 1;   // units of the tier below
  int lanes = 1;  // members in such a unit, each with a port of its own to lead rings through
  int hops = 0;   // that a slice makes in this tier on its way round the whole group
  bool is_network = false;
  bool is_grid = false;
  bool is_switched = false;
  bool reduces = false;
  double latency = 0;  // seconds to a neighbour

  // Passing one byte on from every member, over all the links that it has here, and the seconds that takes.
  network::Traffic neighbours{};
  double seconds_per_byte = 0;
};

// Innermost first.
std::vector<GroupTier> tiers_of(const GroupShape& shape);

}  // namespace orrery::system::nccl
