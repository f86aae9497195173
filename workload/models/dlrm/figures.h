#pragma once

#include <vector>

#include "core/result.h"
#include "workload/models/dlrm/memory.h"

namespace orrery::workload::dlrm {

// What a plan asks of each rank, and how unevenly.
std::vector<Figure> plan_figures(const Model& model, const Plan& plan, const std::vector<Load>& loads);

// "The fullest rank needs 3 GB more HBM than it has."
std::string describe(const Shortfall& shortfall, const MemoryTiers& tiers);

}  // namespace orrery::workload::dlrm
