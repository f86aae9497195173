#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/units.h"
#include "workload/collective.h"

namespace orrery::workload::text {

enum class Strategy : std::uint8_t {
  data,
  model,
  data_model,  // model-parallel in the network's first dimension, and data-parallel in the rest
  model_data,  // the other way round
  transformer,
  recomputing_transformer,
  dlrm,
  enhanced_dlrm,
  per_layer,
  micro,
  inference,
};

// Who takes part in a collective: the strategy says, unless a suffix does.
enum class Scope : std::uint8_t { usual, expert, expert_data };

// Compute, then perhaps a collective.
struct Pass {
  Time compute;
  std::optional<Collective> op{};
  Scope scope = Scope::usual;
  Bytes bytes{};
};

enum PassName : std::uint8_t { forward, input_gradient, weight_gradient };

struct Layer {
  std::string name;
  std::array<Pass, 3> passes{};
  Time update{};  // follows each of its collectives
  Strategy strategy = Strategy::data;
  bool is_checkpoint = false;
  bool starts_recompute = false;
};

// A layer table of ASTRA-sim 1.0 or SimAI.
struct Table {
  Strategy strategy = Strategy::data;
  int last_bottom_layer = 0;
  int tensor = 1;
  int expert = 1;
  int pipeline = 1;
  int virtual_stages = 1;
  int micro_batches = 1;
  Bytes pipeline_message;
  std::optional<int> accelerators;
  std::vector<Layer> layers;
};

// Errors are InputErrors that name the file and line.
Table read_table(const std::string& path, Warnings& warnings);

}  // namespace orrery::workload::text
