#pragma once

#include <vector>

#include "workload/models/llm/layout.h"

namespace orrery::workload::llm {

// What routing, capacity and rebalancing leave on the ranks of an expert group.
struct ExpertLoad {
  // For each expert layer, or once for them all: each rank's tokens, against an even share of all that are routed.
  std::vector<std::vector<double>> layers;
  int experts = 0;       // on each rank, copies included
  int copies = 0;        // on each rank
  double imbalance = 1;  // the busiest rank against the mean, as a mean over layers
  double dropped = 0;    // the share of routed tokens that found their expert full

  [[nodiscard]] double of(int expert_layer, int position) const {
    return layers[static_cast<std::size_t>(expert_layer) % layers.size()][static_cast<std::size_t>(position)];
  }
};

ExpertLoad expert_load(const Settings& settings, const Layout& layout);

}  // namespace orrery::workload::llm
