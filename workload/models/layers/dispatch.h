#pragma once

#include "workload/models/layers/experts.h"

namespace orrery::workload::layers {

// The work on one rank's own tokens around the experts. The operators are those of Megatron-Core 0.11 with its default
// options, where each is a kernel of its own: transformer/moe/{router,moe_utils,token_dispatcher}.py.
class Dispatch {
 public:
  Dispatch(TokenTape& tape, const ExpertShape& shape, double tokens);

  // Picks each token's experts, and lays out a copy of the token for each, sorted by expert.
  void sort();
  // Weighs the copies that come back, and adds up each token's.
  void combine();

 private:
  void choose();
  void balance();
  void share_counts();
  // That many kernels in each direction, each of which reads and writes a table of this size.
  void small_kernels(int forward, int backward, double table);
  // A collective that the forward pass waits for, and that has no gradient.
  void tell(int ranks, const Communication& communication);

  TokenTape& tape_;
  const ExpertShape& shape_;
  const Recipe& recipe_;
  const ModelParallelism& parallel_;
  double tokens_;
  double slice_;   // bytes of the tokens
  double copies_;  // of their copies
  double scores_;  // of a value for each token and expert
  double counts_;  // of a 64-bit count for each expert
};

}  // namespace orrery::workload::layers
