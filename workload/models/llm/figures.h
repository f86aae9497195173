#pragma once

#include "workload/models/llm/plan.h"
#include "workload/workload.h"

namespace orrery::workload::llm {

// Throughput, MFU, the parts of memory, expert load and the length of the whole run.
std::vector<Figure> figures_of(const Plan& plan, const Cluster& cluster, const Result& result);

}  // namespace orrery::workload::llm
