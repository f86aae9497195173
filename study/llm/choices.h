#pragma once

#include "study/workloads.h"
#include "workload/models/llm/layout.h"

namespace orrery::study::llm {

// The layout keys, with the values that suit this model and cluster. Not every combination of them is valid.
std::vector<Choice> layout_choices(const workload::llm::Settings& settings, const Cluster& cluster);

// The layout keys that have no effect in this layout, whatever their value.
std::vector<std::string> idle_layout_keys(const workload::llm::Settings& settings, int accelerators);

}  // namespace orrery::study::llm
