#pragma once

#include "study/workloads.h"
#include "workload/models/llm/plan.h"

namespace orrery::study::llm {

// A step time and a peak memory that the simulation cannot go below, found without building the job.
Bounds lower_bounds(const workload::llm::Plan& plan, const Cluster& cluster);

}  // namespace orrery::study::llm
