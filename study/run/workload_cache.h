#pragma once

#include <memory>
#include <string>

#include "study/run/hardware.h"
#include "study/run/lru_cache.h"
#include "study/run/watch.h"

namespace orrery::study {

namespace sharding {
struct PlanCache;
}

// Prepares the workloads of many runs, so that those which differ only in their hardware parse a trace once, and share
// what they can of shard planning. It is safe on many threads.
class WorkloadCache {
 public:
  // `budget` is the memory for jobs that were read from traces.
  explicit WorkloadCache(Bytes budget = 2_GiB);
  ~WorkloadCache();

  std::shared_ptr<const workload::Prepared> prepared(const Scenario& scenario, const network::Network& network,
                                                     const Watch& watch = {});
  // The same, but a trace's job is neither looked for nor kept.
  workload::Prepared prepare(const Scenario& scenario, const network::Network& network, const Watch& watch = {});

 private:
  LruCache<std::string, workload::Prepared> traces_;
  std::unique_ptr<sharding::PlanCache> plans_;
};

}  // namespace orrery::study
