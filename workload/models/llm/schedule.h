#pragma once

#include <vector>

#include "workload/models/llm/layout.h"

namespace orrery::workload::llm {

// A zero-bubble schedule leaves the weights' gradients out of the backward pass, for a pass of their own.
enum class Direction : std::uint8_t { forward, backward, weights };

// One pass of a micro-batch through one of a stage's chunks.
struct Action {
  Direction direction;
  int chunk;  // among the stage's own
  int micro_batch;
};

// What a stage does, in order.
std::vector<Action> stage_schedule(const Settings& settings, const Layout& layout, int stage);

// How often the stage runs each of its chunks forward before its first backward pass.
std::vector<int> passes_in_flight(const Settings& settings, const Layout& layout, int stage);

}  // namespace orrery::workload::llm
