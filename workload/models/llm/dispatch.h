#pragma once

#include "workload/models/llm/tape.h"

namespace orrery::workload::llm {

// The work on one rank's own tokens around the experts. The operators are those of Megatron-Core 0.11 with its default
// options, where each is a kernel of its own: transformer/moe/{router,moe_utils,token_dispatcher}.py.
class Dispatch {
 public:
  Dispatch(const Settings& settings, const Layout& layout, Tape& tape, double tokens);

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
  void tell(int ranks, const Transfer& transfer);

  const Settings& settings_;
  const Layout& layout_;
  Tape& tape_;
  double tokens_;
  double slice_;   // bytes of the tokens
  double copies_;  // of their copies
  double scores_;  // of a value for each token and expert
  double counts_;  // of a 64-bit count for each expert
};

}  // namespace orrery::workload::llm
