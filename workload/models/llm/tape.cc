#include "workload/models/llm/tape.h"

#include <algorithm>
#include <cmath>

namespace orrery::workload::llm {
namespace {

// Philox makes four numbers in ten rounds of two wide multiplies, two exclusive ors and two adds; then each is
// compared.
constexpr double ops_per_random_number = 22;

std::int64_t whole(double size) {
  if (size > 1e15) throw_size_overflow();
  return std::max<std::int64_t>(1, std::llround(std::ceil(size)));
}

// Each of a layer's products has weights and a row count of its own, so each is launched by itself. They share the
// device as one batch, whose kernel pays for the first launch.
void launch_others(const Linear& layer, Pass& pass) {
  if (layer.count > 1) pass.run(slice_of({layer.kind, elementwise(0)}, layer.count - 1));
}

}  // namespace

Operator Tape::streaming(OperatorClass kind, double bytes) const {
  Kernel kernel = elementwise(bytes);
  kernel.efficiency = settings_.software.elementwise_efficiency;
  return {kind, kernel};
}

Operator Tape::product(OperatorClass kind, double m, double n, double k, Precision precision, double count) const {
  Kernel kernel = gemm(whole(m), whole(n), whole(k), precision, whole(count));
  kernel.efficiency = settings_.software.gemm_efficiency;
  return {kind, kernel};
}

void Tape::record(Pass forward, Pass backward) {
  entries_.push_back({std::move(forward), std::move(backward), in_core_});
}

void Tape::light(OperatorClass kind, double forward_bytes, double backward_bytes) {
  record({}, {});
  if (forward_bytes > 0) entries_.back().forward.run(streaming(kind, forward_bytes));
  if (backward_bytes > 0) entries_.back().backward.run(streaming(kind, backward_bytes));
}

void Tape::dropout(double elements, double forward_bytes, double backward_bytes) {
  if (!settings_.software.dropout || settings_.forward_only) return;
  // With no mask in memory, the backward pass draws the same numbers again.
  const bool has_mask = forward_bytes > 0;
  Operator forward = streaming(OperatorClass::dropout, elements * forward_bytes);
  Operator backward = streaming(OperatorClass::dropout, elements * backward_bytes);
  forward.kernel.vector_ops = elements * ops_per_random_number;
  backward.kernel.vector_ops = has_mask ? 0 : forward.kernel.vector_ops;
  record({}, {});
  entries_.back().forward.run(forward);
  entries_.back().backward.run(backward);
  if (has_mask) keep(elements);
}

void Tape::exchange(const Exchange& both) {
  record({}, {});
  entries_.back().forward.wait_for(both.forward);
  entries_.back().backward.wait_for(both.backward);
}

// The product comes first.
Pass Tape::weight_gradient(const Linear& layer, Precision precision) const {
  const double weights = layer.count * layer.inputs * layer.outputs;
  const double accumulated = 2 * weights * settings_.gradient_element();
  Operator work = product(layer.kind, layer.inputs, layer.outputs, layer.rows, precision, layer.count);
  double light_bytes = settings_.model.biases ? layer.count * layer.rows * layer.outputs * settings_.element() : 0;
  if (settings_.software.fused_accumulation) {
    work.kernel.bytes += accumulated - weights * element_bytes(precision);
  } else {
    light_bytes += accumulated + weights * settings_.element();
  }
  Pass pass;
  pass.run(work);
  launch_others(layer, pass);
  if (light_bytes > 0) pass.run(streaming(OperatorClass::accumulation, light_bytes));
  return pass;
}

void Tape::linear(const Linear& layer) {
  const bool is_wide = layer.kind == OperatorClass::logits || layer.kind == OperatorClass::routing;
  const Precision precision = is_wide ? settings_.wide_precision() : settings_.precision;
  const double inputs = layer.count * layer.rows * layer.inputs * layer.kept_share;
  const double outputs = layer.count * layer.rows * layer.outputs;
  Pass forward;
  Pass backward;
  if (precision == Precision::fp8) {
    // Each operand is written twice, the second time transposed.
    forward.run(streaming(OperatorClass::cast, inputs * (settings_.element() + 2)));
    const double own_share =
        layer.after.backward && layer.after.backward->slot == tensor_slot ? 1.0 / layout_.tensor : 1;
    backward.run(streaming(OperatorClass::cast, outputs * own_share * (settings_.element() + 2)));
  }
  launch_others(layer, forward);
  launch_others(layer, backward);
  const Operator output = product(layer.kind, layer.rows, layer.outputs, layer.inputs, precision, layer.count);
  layer.before.forward ? forward.feed(layer.before.forward, output, layer.slices)
                       : forward.drain(output, layer.after.forward, layer.slices);

  const Operator gradient = product(layer.kind, layer.rows, layer.inputs, layer.outputs, precision, layer.count);
  Pass weights = weight_gradient(layer, precision);
  const std::optional<Transfer> again = layer.kept_share < 1 ? layer.before.forward : std::nullopt;
  const std::optional<Transfer>& returned = layer.before.backward;
  const bool is_asynchronous =
      returned && (layer.slices > 1 || (returned->axis == Axis::tensor && settings_.software.asynchronous_backward));
  if (is_asynchronous && !splits_backward()) {
    backward.add(Phase{{gradient}, again});
    weights.phases.front().transfer = returned;
  } else {
    returned ? backward.drain(gradient, returned, layer.slices)
             : backward.feed(layer.after.backward, gradient, layer.slices);
    Pass gathered;
    const std::vector<Operator>& operators = weights.phases.front().operators;
    gathered.feed(again, operators.front(), layer.slices);
    gathered.add(Phase{{operators.begin() + 1, operators.end()}});
    weights = std::move(gathered);
  }
  (splits_backward() ? weight_pass_ : backward).add(weights);
  keep(inputs * element_bytes(precision));
  record(std::move(forward), std::move(backward));

  kept_for_weights_ += (inputs + outputs) * element_bytes(precision);
  if (!layer.has_weights) return;
  (layer.kind == OperatorClass::experts ? weights_.expert : weights_.dense) +=
      layer.count * layer.inputs * layer.outputs;
}

Block Tape::finish(std::string name, std::optional<double> checkpoint) const {
  const bool replays_all = settings_.recompute == Recompute::full && checkpoint;
  const bool replays_core = settings_.recompute == Recompute::selective;
  Pass forward;
  Pass core;
  for (const Entry& entry : entries_) {
    forward.add(entry.forward);
    if (entry.in_core) core.add(entry.forward);
  }
  Pass backward;
  const std::size_t replayed = settings_.software.recompute_stops_early ? needed_entries_ : entries_.size();
  for (std::size_t i = 0; replays_all && i < replayed; ++i) backward.add(entries_[i].forward);
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (entry->in_core && replays_core) backward.add(std::exchange(core, {}));
    backward.add(entry->backward);
  }

  const double all = kept_ + core_kept_;
  Pass weights = weight_pass_;
  forward.allocates = replays_all ? std::min(std::ceil(*checkpoint), all) : replays_core ? kept_ : all;
  backward.allocates = all - forward.allocates;
  weights.frees = splits_backward() ? std::min(std::ceil(kept_for_weights_), all) : 0;
  backward.frees = all - weights.frees;
  if (settings_.forward_only) forward.allocates = forward.frees = all;
  const WhatIf& what_if = settings_.what_if;
  return {std::move(name),
          weights_,
          {with_changes(forward, what_if), with_changes(backward, what_if), with_changes(weights, what_if)}};
}

}  // namespace orrery::workload::llm
