#pragma once

#include <array>
#include <string>

#include "workload/models/layers/pass.h"

namespace orrery::workload::layers {

// Counts of weights on one rank, before ZeRO shards them. The two kinds are shared by different groups of ranks.
struct Weights {
  double dense = 0;
  double expert = 0;

  [[nodiscard]] double all() const { return dense + expert; }
  void operator+=(Weights other) {
    dense += other.dense;
    expert += other.expert;
  }
  bool operator==(const Weights&) const = default;
};

// The weights' gradients are part of the backward pass, unless the module was recorded with a pass for them.
enum class Direction : std::uint8_t { forward, backward, weights };

// A part of a model, such as the embedding or a layer, as one rank runs it on one micro-batch.
struct Module {
  std::string name;
  Weights weights;
  std::array<Pass, 3> passes;

  [[nodiscard]] const Pass& pass(Direction direction) const { return passes[static_cast<std::size_t>(direction)]; }
};

}  // namespace orrery::workload::layers
