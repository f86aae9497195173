#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "workload/kernel.h"
#include "workload/models/llm/model.h"

namespace orrery::workload::llm {

// The ways in which work is divided, each with traffic of its own.
enum class Axis : std::uint8_t { tensor, data, pipeline, expert, context };
inline const std::vector<std::string> axis_names{"tensor", "data", "pipeline", "expert", "context"};

// The classes of operator that a what-if can name. Those from `norm` on are light: they hold no GEMM.
enum class OperatorClass : std::uint8_t {
  projection,
  attention,
  mlp,
  experts,
  logits,
  embedding,
  optimizer,
  norm,
  activation,
  residual,
  dropout,
  softmax,
  rotary,
  cast,
  routing,
  loss,
  accumulation,
};
inline constexpr std::size_t operator_classes = 17;
inline const std::vector<std::string> operator_names{
    "projection", "attention", "mlp",     "experts", "logits", "embedding", "optimizer", "norm",        "activation",
    "residual",   "dropout",   "softmax", "rotary",  "cast",   "routing",   "loss",      "accumulation"};

// Some of an enumeration's values.
template <class Enum>
struct SetOf {
  std::bitset<32> bits;

  [[nodiscard]] bool has(Enum value) const { return bits[static_cast<std::size_t>(value)]; }
};

enum class Recompute : std::uint8_t { none, selective, full };
enum class PipelineSchedule : std::uint8_t { one_forward_one_backward, gpipe, zero_bubble };
enum class ContextExchange : std::uint8_t { ring, all_gather, all_to_all };

struct Parallel {
  int tensor = 1;
  int pipeline = 1;
  int virtual_stages = 1;
  int context = 1;
  int expert = 1;
  std::optional<int> expert_tensor;
  std::optional<int> data;
  std::optional<int> shard;
  std::optional<int> zero;
  std::optional<bool> sequence;
  PipelineSchedule schedule = PipelineSchedule::one_forward_one_backward;
  ContextExchange context_exchange = ContextExchange::ring;
  std::optional<std::vector<int>> layers;
};

// What a training stack does, and how well.
struct Software {
  double gemm_efficiency = 1;
  double attention_efficiency = 1;
  double elementwise_efficiency = 1;
  std::optional<double> attention_intensity;
  Time step_overhead;
  Time routing_overhead;
  bool fused_attention = true;
  bool fused_loss = true;
  bool fused_accumulation = true;
  bool recompute_stops_early = false;
  bool dropout = false;
  bool fp32_gradients = false;
  bool asynchronous_backward = false;
  Bytes bucket = 80_MB;
  int prefetch = 1;
  int zero = 0;
  bool sequence = false;
};

struct WhatIf {
  SetOf<OperatorClass> fuse;
  SetOf<OperatorClass> hide;
  std::array<std::optional<double>, operator_classes> speedup;
  std::optional<double> memory_compression;
  std::array<std::optional<double>, 5> network_compression;  // by Axis

  [[nodiscard]] double compression(Axis axis) const {
    return network_compression[static_cast<std::size_t>(axis)].value_or(1);
  }
};

// How tokens fall on experts.
struct Routing {
  enum class Rebalance : std::uint8_t { none, move, duplicate };

  double skew = 0;
  std::int64_t seed = 0;
  Path load;
  std::optional<double> capacity_factor;
  bool pad = false;
  Rebalance rebalance = Rebalance::none;
  int spares = 1;
};

// A whole run, of which the step is one.
struct Training {
  double tokens = 0;
  double failures_per_accelerator_year = 0;
  Time checkpoint;
  Time restart;
  std::optional<Time> checkpoint_interval;
};

// A scenario's `workload` section, for `kind: llm`.
struct Settings {
  Model model;
  int sequence_length = 0;
  std::optional<std::int64_t> global_batch;
  std::optional<double> batch_per_accelerator;
  int micro_batch = 1;
  Precision precision = Precision::bf16;
  Recompute recompute = Recompute::none;
  bool forward_only = false;
  Parallel parallel;
  SetOf<Axis> overlap;
  Software software;
  WhatIf what_if;
  Routing routing;
  std::optional<Training> training;

  // In fp8, only the layers' GEMMs are narrow: all else is in bf16.
  [[nodiscard]] Precision wide_precision() const { return precision == Precision::fp8 ? Precision::bf16 : precision; }
  [[nodiscard]] double element() const { return element_bytes(wide_precision()); }
  [[nodiscard]] double gradient_element() const { return software.fp32_gradients ? 4 : element(); }
};

void declare(Fields& fields, Settings& settings);

}  // namespace orrery::workload::llm
