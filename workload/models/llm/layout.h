#pragma once

#include <vector>

#include "workload/models/llm/settings.h"

namespace orrery::workload::llm {

inline constexpr std::int64_t max_layer_passes = 2'000'000;  // layers × micro-batches

// Settings that have been checked against a number of accelerators, with all that follows from them.
// Ranks are numbered by tensor, context, data and pipeline, the first varying fastest. For experts, a stage's ranks are
// numbered again by expert tensor, expert and data.
struct Layout : layers::ModelParallelism, layers::DataParallelism {
  int data = 1;
  int pipeline = 1;
  int virtual_stages = 1;
  std::int64_t global_batch = 0;
  int micro_batches = 0;
  std::vector<int> chunk_layers;  // in the model's order

  [[nodiscard]] int stage_ranks() const { return tensor * context * data; }
  [[nodiscard]] PipelineShape pipeline_shape() const { return {pipeline, virtual_stages, micro_batches}; }
};

// Throws a SettingError that says which numbers would work.
Layout make_layout(const Settings& settings, int accelerators);

// In rising order.
std::vector<int> divisors(std::int64_t number, int most);

}  // namespace orrery::workload::llm
