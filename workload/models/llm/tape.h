#pragma once

#include <array>
#include <cmath>
#include <string>

#include "workload/models/llm/layout.h"
#include "workload/models/llm/pass.h"
#include "workload/models/llm/schedule.h"

namespace orrery::workload::llm {

// Counts of weights on one rank, before ZeRO shards them. The two kinds are shared by different groups of ranks.
struct Weights {
  double dense = 0;
  double expert = 0;

  [[nodiscard]] double all() const { return dense + expert; }
  Weights& operator+=(Weights other) { return *this = {dense + other.dense, expert + other.expert}; }
};

// The embedding, a layer or the output layer, as one rank runs it on one micro-batch.
struct Block {
  std::string name;
  Weights weights;
  std::array<Pass, 3> passes;

  [[nodiscard]] const Pass& pass(Direction direction) const { return passes[static_cast<std::size_t>(direction)]; }
};

// A transfer in the forward pass, and what mirrors it in the backward pass.
struct Exchange {
  std::optional<Transfer> forward{};
  std::optional<Transfer> backward{};
};

// `count` products of `rows` × `inputs` by a weight of `inputs` × `outputs`.
struct Linear {
  OperatorClass kind;
  double rows;
  double inputs;
  double outputs;
  int count = 1;
  Exchange before{};
  Exchange after{};
  int slices = 1;           // above 1, the exchange overlaps the product
  double kept_share = 1;    // of the input. Below 1, the backward pass gathers it again
  bool has_weights = true;  // of its own
};

// Records a block's operators in forward order, and derives its backward pass, weights and memory from them.
class Tape {
 public:
  Tape(const Settings& settings, const Layout& layout) : settings_(settings), layout_(layout) {}

  // An operator that streams these bytes through memory in each direction.
  void light(OperatorClass kind, double forward_bytes, double backward_bytes);
  // Random numbers and a mask for `elements`, and `bytes` of traffic for each.
  void dropout(double elements, double forward_bytes, double backward_bytes);
  void linear(const Linear& layer);
  void exchange(const Exchange& both);
  void record(Pass forward, Pass backward);
  // Bytes that stay in memory until the backward pass.
  void keep(double bytes) {
    (in_core_ ? core_kept_ : kept_) += std::ceil(bytes);
    needed_entries_ = entries_.size();
  }
  void hold_weights(double count) { weights_.dense += count; }
  // Marks what selective recomputation replays.
  void set_core(bool in_core) { in_core_ = in_core; }

  [[nodiscard]] Operator streaming(OperatorClass kind, double bytes) const;
  [[nodiscard]] Operator product(OperatorClass kind, double m, double n, double k, Precision precision,
                                 double count) const;

  // `checkpoint` is the size of the block's input, if full recomputation applies to it.
  [[nodiscard]] Block finish(std::string name, std::optional<double> checkpoint) const;

 private:
  struct Entry {
    Pass forward;
    Pass backward;
    bool in_core;
  };

  [[nodiscard]] Pass weight_gradient(const Linear& layer, Precision precision) const;
  [[nodiscard]] bool splits_backward() const { return settings_.parallel.schedule == PipelineSchedule::zero_bubble; }

  const Settings& settings_;
  const Layout& layout_;
  std::vector<Entry> entries_;
  std::size_t needed_entries_ = 0;  // those that make a tensor which the backward pass reads
  Pass weight_pass_;
  Weights weights_;
  double kept_ = 0;
  double core_kept_ = 0;
  double kept_for_weights_ = 0;
  bool in_core_ = false;
};

}  // namespace orrery::workload::llm
