#pragma once

#include "workload/models/llm/layout.h"
#include "workload/workload.h"

namespace orrery::workload::llm {

// The layout keys, with the values that suit this model and cluster. Not every combination of them is valid.
std::vector<Choice> layout_choices(const Settings& settings, const Cluster& cluster);

// The layout keys that have no effect in this layout, whatever their value.
std::vector<std::string> idle_layout_keys(const Settings& settings, int accelerators);

}  // namespace orrery::workload::llm
