#pragma once

#include "study/search/probe.h"
#include "workload/models/llm/plan.h"

namespace orrery::study::llm {

// A step time and a peak memory that the simulation cannot go below, found without building the job.
Bounds lower_bounds(const workload::llm::Plan& plan, const Cluster& cluster);
// The same for any workload; zero for the other kinds. Throws what `prepare` would for a layout that cannot be.
Bounds lower_bounds(const workload::Workload& workload, const Cluster& cluster);

}  // namespace orrery::study::llm
