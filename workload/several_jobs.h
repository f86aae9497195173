#pragma once

#include <memory>
#include <string>
#include <vector>

#include "workload/workload.h"

namespace orrery::workload {

// An entry of `workload.jobs`.
struct NamedJob {
  std::string name;
  int accelerators = 0;
  Time start;
  int steps = 1;
  std::shared_ptr<const Workload> workload;
};

std::int64_t total_accelerators(const std::vector<NamedJob>& jobs);

// Prepares each job for its share of the cluster, and sets them side by side. The whole fits if every job does. Each
// job reads its figures from its own ranks and its own step, and they go under `jobs.NAME`.
Prepared prepare_together(const std::vector<NamedJob>& jobs, const Cluster& cluster);

}  // namespace orrery::workload
