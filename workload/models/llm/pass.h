#pragma once

#include <optional>
#include <vector>

#include "workload/models/llm/settings.h"
#include "workload/program.h"

namespace orrery::workload::llm {

// The groups and channels of a rank. Each channel's outgoing end is followed by its incoming one.
enum Slot : Index {
  tensor_slot,
  shard_slot,
  activations_out,
  activations_in,
  gradients_out,
  gradients_in,
  embedding_slot,  // the first and the last stage, where they share weights
  replica_slot,
  context_slot,
  ring_out,
  ring_in,
  expert_slot,
  expert_tensor_slot,
  expert_shard_slot,
  expert_replica_slot,
  slot_count,
};

struct Operator {
  OperatorClass kind;
  Kernel kernel;
};

// A collective or, on `ring_out`, a message to the next rank and one from the rank before.
struct Transfer {
  Axis axis;
  Slot slot;
  Collective collective;
  double bytes;  // this rank's input
  Uneven uneven = Uneven::sent;
};

// Operators that run back to back, and a transfer beside them. A phase starts when all of the one before has ended.
struct Phase {
  std::vector<Operator> operators{};
  std::optional<Transfer> transfer{};
  Time stall{};  // in place of both: the device waits for the host

  [[nodiscard]] bool only_computes() const { return !transfer && stall.ps == 0; }
};

// A trip through one block of the model, in one direction.
struct Pass {
  std::vector<Phase> phases;
  double allocates = 0;  // bytes, at its start
  double frees = 0;      // and at its end

  // Joins compute to the compute before it.
  void add(Phase phase);
  void add(const Pass& other);
  void run(const Operator& work) { add({.operators = {work}}); }
  void wait_for(const std::optional<Transfer>& transfer) { add({.transfer = transfer}); }
  // The operator works on its input slice by slice as that arrives, so only its last slice follows the transfer.
  void feed(const std::optional<Transfer>& input, const Operator& work, int slices);
  // The mirror image: only the first slice comes before the transfer.
  void drain(const Operator& work, const std::optional<Transfer>& output, int slices);
};

Operator slice_of(Operator work, double share);

// The pass as it would be with the changes made.
Pass with_changes(const Pass& pass, const WhatIf& what_if);

}  // namespace orrery::workload::llm
