#pragma once

#include <memory>

#include "workload/models/llm/settings.h"
#include "workload/outline.h"
#include "workload/workload.h"

namespace orrery::workload::llm {

// Bounds the layouts of `layout_choices`. It refers to the prices.
std::shared_ptr<Outliner> make_outliner(const Settings& settings, const Cluster& cluster, const DevicePrices& device);

}  // namespace orrery::workload::llm
