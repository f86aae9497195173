#include "workload/models/layers/mlp.h"

#include <cmath>

namespace orrery::workload::layers {

void record_mlp(TokenTape& tape, double inner, bool gated) {
  const double own = std::ceil(inner / tape.parallel().tensor);
  tape.column_parallel(OperatorClass::mlp, tape.hidden(), gated ? 2 * own : own);
  record_activation(tape, tape.tokens() * own, gated);
  tape.row_parallel(OperatorClass::mlp, own);
}

void record_activation(Tape& tape, double elements, bool gated) {
  const double inputs = gated ? 2 : 1;
  const double element = tape.recipe().element();
  tape.light(OperatorClass::activation, (inputs + 1) * elements * element, (2 * inputs + 1) * elements * element);
  tape.keep(inputs * elements * element);
}

}  // namespace orrery::workload::layers
