#pragma once

#include "workload/models/layers/module.h"

namespace orrery::workload::layers {

// Bytes that a rank holds throughout the step.
struct Resident {
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;

  [[nodiscard]] double all() const { return weights + gradients + optimizer; }
};

// What a rank keeps for these weights, as far as ZeRO leaves that on it.
Resident resident_state(const Recipe& recipe, const DataParallelism& data, Weights weights);

// Adam's update of the rank's part of these weights.
Pass adam_update(const Recipe& recipe, const DataParallelism& data, Weights weights);

}  // namespace orrery::workload::layers
