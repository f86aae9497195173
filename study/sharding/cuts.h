#pragma once

#include <vector>

#include "study/sharding/memory_tiers.h"

namespace orrery::study::sharding {

// Whether the scenario, the software and the layout all allow a kind.
bool allows(const Model& model, Kind kind);

// Whether any kind is left.
bool can_shard(const Model& model);

// The ways that a planner may split a table: each allowed kind but data_parallel, over 1, 2, 3, 4, 6, 8, 12, ...
// places. They take their storage and hot rows from `base`.
std::vector<Cut> cuts_of(const Model& model, Index table, const Cut& base);

// The tiers beyond HBM that the system has and the scenario allows, nearest first.
std::vector<Storage> outer_tiers(const Settings& settings, const MemoryTiers& tiers);

// How much of HBM to plan for, and how much of that to spend on caches if it cannot hold every table.
struct Spill {
  double fill = 1;
  double cache_share = 0;
};

// Moves tables out of HBM, those with the fewest lookups per row first, until the rest fit. The hotter of them get
// the nearer tiers. Returns a cut for each table that sets only the storage, the cache and the scenario's hot rows.
std::vector<Cut> assign_storage(const Model& model, const MemoryTiers& tiers, Spill spill);

// The scenario's hot rows, as far as the table has them.
std::int64_t given_hot_rows(const Model& model, Index table);

}  // namespace orrery::study::sharding
