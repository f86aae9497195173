#pragma once

#include <vector>

#include "workload/job.h"
#include "workload/models/dlrm/load.h"

namespace orrery::workload::dlrm {

// A tier of storage behind HBM, as one accelerator sees it.
struct StorageLink {
  Bandwidth bandwidth = Bandwidth::unlimited();
  Time latency{};
  Bytes block{};  // the least that a read moves
  bool is_duplex = true;
};

// The time to fetch a step's cache misses. Each evicts an updated row, which a duplex link writes back at the same
// time.
double fetch_seconds(const Load& load, const ByStorage<StorageLink>& links);

// A step's share of the time to read and rewrite the shards beyond HBM, when replica groups average them.
double sync_seconds(const Model& model, const Load& load, const ByStorage<StorageLink>& links);

// One step in the steady state, given the load of each position in a replica group.
Job make_job(const Model& model, const std::vector<Load>& loads, const ByStorage<StorageLink>& links);

}  // namespace orrery::workload::dlrm
