#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "network/topology.h"
#include "network/traffic.h"

namespace orrery::system {

// How a group's members, in order of node, lie in the network, and what they can send there. Groups of one shape share
// their plans.
struct GroupShape {
  struct Axis {
    network::Dimension dimension;
    int level;  // in the topology's levels
    network::Capacity capacity{};

    bool operator==(const Axis&) const = default;
  };

  int size = 1;
  // Innermost first; their sizes multiply to `size`, and none is 1. With 6 members in one node and 4 in another, the
  // first axis is 2, which divides both, and the second joins the five pairs.
  std::vector<Axis> axes{};
  // The members in each scale-up domain that holds any. Empty if those are all the same.
  std::vector<int> uneven_domains{};
  int domains = 1;
  // If the domains are uneven, are of one level and are joined by switches: an axis for a ring within each domain, and
  // one for as many rings across them as the emptiest has members.
  std::vector<Axis> uneven_axes{};

  bool operator==(const GroupShape&) const = default;
};

struct GroupShapeHash {
  std::size_t operator()(const GroupShape& shape) const;
};

// `nodes` is in order.
GroupShape shape_of(std::span<const NodeId> nodes, const network::Topology& topology);
// The same where the cables of each level are all alike.
GroupShape shape_of(std::span<const NodeId> nodes, std::span<const network::Level> levels);

// The innermost tier that has both nodes in one unit.
int tier_between(NodeId a, NodeId b, std::span<const network::Level> levels);

// Accelerators in a scale-up domain: a unit of the first tier, or the domain that a graph declares.
int domain_size(std::span<const network::Level> levels);

}  // namespace orrery::system
