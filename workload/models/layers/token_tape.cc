#include "workload/models/layers/token_tape.h"

namespace orrery::workload::layers {

TokenTape::TokenTape(const Recipe& recipe, const TapeOptions& options, const TokenShape& shape)
    : Tape(recipe, options),
      shape_(shape),
      tokens_(1.0 * shape.sequences * shape.sequence_length / options.parallel.context) {}

Exchange TokenTape::made_whole(double width, double gathered_element) const {
  const double elements = tokens_ * width;
  const double bytes = elements * recipe().element();
  if (parallel().tensor > 1 && !parallel().sequence) {
    return {.backward = Communication{Axis::tensor, tensor_slot, Collective::all_reduce, bytes}};
  }
  return gathered(Axis::tensor, tensor_slot, parallel().tensor, elements * gathered_element, bytes);
}

void TokenTape::column_parallel(OperatorClass kind, double inputs, double own_outputs, bool has_weights) {
  const bool is_logits = kind == OperatorClass::logits;
  linear({.kind = kind,
          .rows = tokens_,
          .inputs = inputs,
          .outputs = own_outputs,
          .before = made_whole(inputs, is_logits ? recipe().element() : element_bytes(recipe().precision)),
          .slices = is_logits ? 1 : tensor_slices(),
          .kept_share = own_tokens() / tokens_,
          .has_weights = has_weights});
}

void TokenTape::row_parallel(OperatorClass kind, double own_inputs) {
  linear({.kind = kind,
          .rows = tokens_,
          .inputs = own_inputs,
          .outputs = hidden(),
          .after = mirrored(made_whole(hidden(), element_bytes(recipe().precision))),
          .slices = tensor_slices()});
}

// The backward pass reads the input and the gradient twice: once for the input's gradient, and once for the scale's.
void TokenTape::normalise(double bytes) {
  light(OperatorClass::norm, 2 * bytes, 5 * bytes);
  keep(bytes);
}

void TokenTape::normalise_stream() {
  normalise(stream_bytes());
  hold_weights(hidden() * (options().biases ? 2 : 1));
}

// Dropout adds a mask of one byte for each element. Forward, it is fused with the sum.
void TokenTape::add_residual() {
  const double element = recipe().element();
  dropout(stream_bytes() / element, 1, 2 * element + 1);
  light(OperatorClass::residual, 3 * stream_bytes(), 3 * stream_bytes());
}

}  // namespace orrery::workload::layers
