#pragma once

#include "study/workloads.h"
#include "workload/models/llm/plan.h"

namespace orrery::study::llm {

// Adds throughput, MFU, the parts of memory, expert load and the length of the whole run.
void add_figures(const workload::llm::Plan& plan, const Cluster& cluster, Result& result, Warnings& warnings);

}  // namespace orrery::study::llm
