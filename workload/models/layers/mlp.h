#pragma once

#include "workload/models/layers/token_tape.h"

namespace orrery::workload::layers {

// Out to a width of `inner` and back. A gated MLP makes two tensors of that width, and multiplies them.
void record_mlp(TokenTape& tape, double inner, bool gated);

// The function between an MLP's GEMMs, for so many elements of its output.
void record_activation(Tape& tape, double elements, bool gated);

}  // namespace orrery::workload::layers
