#include "workload/models/layers/experts.h"

#include <cmath>
#include <utility>

#include "workload/models/layers/dispatch.h"
#include "workload/models/layers/mlp.h"

namespace orrery::workload::layers {

// Each tensor rank routes its own slice of the tokens. A rank's experts get `share.load` times an even part of them.
void record_experts(TokenTape& tape, const ExpertShape& shape, ExpertShare share) {
  using enum OperatorClass;
  constexpr int expert_slices = 4;  // into which an overlapped all-to-all cuts the experts' GEMMs
  const Recipe& recipe = tape.recipe();
  const ModelParallelism& parallel = tape.parallel();
  const double tokens = tape.tokens() / parallel.tensor;
  const double slice = tokens * tape.hidden() * recipe.element();
  const double arriving = slice * shape.top_k * share.load;
  const double rows = tokens * shape.top_k * share.load * parallel.expert_tensor / share.experts;
  const double inner = std::ceil(1.0 * shape.inner / parallel.expert_tensor);
  Exchange sliced;
  if (parallel.tensor > 1 && !parallel.sequence) {
    sliced.backward = Communication{Axis::tensor, tensor_slot, Collective::all_gather, slice};
  }
  Exchange spread;
  if (parallel.expert > 1) {
    spread = {Communication{Axis::expert, expert_slot, Collective::all_to_all, arriving, Uneven::received},
              Communication{Axis::expert, expert_slot, Collective::all_to_all, arriving, Uneven::sent}};
  }
  const double together = arriving * parallel.expert_tensor;
  // The dispatcher gathers the tokens, not the experts' own layers, so no GEMM runs beside that in either direction.
  const Exchange shared = gathered(Axis::tensor, expert_tensor_slot, parallel.expert_tensor, together, together);
  const bool overlaps = recipe.overlap.has(Axis::expert) && parallel.expert > 1;
  const Exchange beside = overlaps ? std::exchange(spread, {}) : Exchange{};
  const int slices = overlaps ? expert_slices : 1;

  Dispatch dispatch(tape, shape, tokens);
  tape.exchange(sliced);
  dispatch.sort();
  Pass stall;
  stall.add({.stall = recipe.software.routing_overhead});
  tape.record(stall, stall);
  tape.exchange(spread);
  tape.exchange(shared);
  // Tokens arrive in the order of their senders, and each expert needs its own in one piece.
  const double regrouped = parallel.expert * parallel.expert_tensor > 1 && share.experts > 1 ? 2 * together : 0;
  tape.light(routing, regrouped, regrouped);
  if (recipe.precision == Precision::fp8) {
    // GEMMs in fp8 take rows in sixteens, so an input of uneven length is copied with padding. The output is cut to
    // length, so its gradient is copied into a cleared tensor (Megatron-Core 0.11, transformer/moe/experts.py).
    tape.light(cast, shape.pads ? 0 : 2 * together, together);
    tape.light(cast, 0, 2 * together);
  }
  tape.linear({.kind = experts,
               .rows = rows,
               .inputs = tape.hidden(),
               .outputs = shape.gated ? 2 * inner : inner,
               .count = share.experts,
               .before = beside,
               .slices = slices});
  record_activation(tape, rows * share.experts * inner, shape.gated);
  tape.linear({.kind = experts,
               .rows = rows,
               .inputs = inner,
               .outputs = tape.hidden(),
               .count = share.experts,
               .after = mirrored(beside),
               .slices = slices});
  tape.light(routing, regrouped, regrouped);
  tape.exchange(mirrored(shared));
  tape.exchange(mirrored(spread));
  dispatch.combine();
  tape.exchange(mirrored(sliced));
}

}  // namespace orrery::workload::layers
