#pragma once

// Decides which digits of a rank's number a regular job, its placement and its network all treat alike.
//
// It starts from one digit that holds the whole number, and cuts it at each stride where any of the three changes.
// With 1,024 ranks in tensor groups of 4 and 8 pipeline stages, on nodes of 8 with 32 nodes to a leaf, the cuts are at
// 4, 8, 128 and 256. Channels run along the stages, so the digits from 128 up are pinned: each of their values stays
// apart. That leaves {1, 4}, {4, 2} and {8, 16} free.
//
// Cuts need not divide one another. On domains of 72, the digit {4, 32} straddles a boundary that it cannot be cut at.
// Its part below their common divisor, {4, 2}, stays free, and the rest is pinned.

#include <limits>
#include <vector>

#include "network/symmetry.h"
#include "system/placement.h"
#include "workload/job.h"

namespace orrery::system {

// A digit of the rank that is also a digit of the rank's node. Swapping two of its values in every rank turns groups
// into groups of the same family, and routes into routes.
struct FreeDigit {
  Digit of_rank;
  Digit of_node;
  // Where domains have idle accelerators, a digit that lies within a domain counts afresh in each.
  int period = std::numeric_limits<int>::max();

  [[nodiscard]] int value_at(NodeId node) const { return of_node.of(node < period ? node : node % period); }
};

// The lowest first. The job's groups are families, and `nodes` is regular.
std::vector<FreeDigit> free_digits(const workload::Job& job, const NodeMap& nodes, const network::Symmetry& network);

}  // namespace orrery::system
