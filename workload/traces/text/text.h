#pragma once

#include <string>

#include "core/settings.h"
#include "workload/job.h"
#include "workload/traces/text/table.h"

namespace orrery::workload {

// `kind: text`: a layer table of ASTRA-sim 1.0 or SimAI.
struct LayerTable {
  enum class GatherSize : std::uint8_t { automatic, input, whole };

  Path path;
  GatherSize all_gather_size = GatherSize::automatic;
  double compute_scale = 1;
  double communication_scale = 1;
};

void declare(Fields& fields, LayerTable& settings);
Job make_job(const LayerTable& settings, const text::Table& table, const Context& context);

}  // namespace orrery::workload
