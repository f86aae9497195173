#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "study/run/hardware.h"

namespace orrery::study {

// Keeps the jobs that were read from traces, so that runs which differ only in their hardware parse them once.
// It is safe on many threads.
class WorkloadCache {
 public:
  // Past `budget`, the jobs that were used longest ago are dropped.
  explicit WorkloadCache(Bytes budget = 2_GiB) : budget_(budget) {}

  std::shared_ptr<const workload::Prepared> prepared(const Scenario& scenario, const network::Network& network);

 private:
  struct Entry;

  std::shared_ptr<Entry> entry_for(const std::string& key);

  Bytes budget_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;  // the latest used first
};

}  // namespace orrery::study
