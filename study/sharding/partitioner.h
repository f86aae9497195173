#pragma once

#include <vector>

#include "study/sharding/memory_tiers.h"

namespace orrery::study::sharding {

// A table that has been cut but not placed, as TorchRec calls it. The figures are those of one shard.
struct ShardingOption {
  Cut cut;
  double cost = 0;  // seconds
  double wire = 0;  // seconds of another phase, which is balanced apart from `cost`
  double hbm_bytes = 0;
  double outer_bytes = 0;     // in the cut's storage, if that is not HBM
  double arriving_bytes = 0;  // at every rank, from all the shards

  ShardingOption(const Model& model, const Cut& the_cut, const Load& shard)
      : cut(the_cut),
        hbm_bytes(model.hbm_bytes(shard)),
        outer_bytes(cut.storage == hbm ? 0 : shard.stored[cut.storage]),
        arriving_bytes(model.buffer_bytes({.arrived = model.shards(cut) * model.arrivals(shard)})) {}
};

struct PartitionRules {
  double room = 0;             // in each rank's HBM
  double memory_weight = 0;    // a full HBM counts as this many times a rank's mean seconds
  bool largest_first = false;  // by memory, and not by weight
  // What the first rank does and holds beyond the others.
  double first_rank_cost = 0;
  double first_rank_wire = 0;
  double first_rank_bytes = 0;
};

// Greedy placement of an option for each table, the heaviest first. A shard goes where it has room and adds least to
// the sum of squares of every rank's cost, wire time and memory. One that fits nowhere goes to the emptiest place.
Plan partition(const Model& model, const MemoryTiers& tiers, const std::vector<ShardingOption>& options,
               const PartitionRules& rules);

}  // namespace orrery::study::sharding
