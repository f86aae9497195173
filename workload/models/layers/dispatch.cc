#include "workload/models/layers/dispatch.h"

namespace orrery::workload::layers {

using enum OperatorClass;

Dispatch::Dispatch(TokenTape& tape, const ExpertShape& shape, double tokens)
    : tape_(tape),
      shape_(shape),
      recipe_(tape.recipe()),
      parallel_(tape.parallel()),
      tokens_(tokens),
      slice_(tokens * tape.hidden() * recipe_.element()),
      copies_(slice_ * shape.top_k),
      scores_(tokens * shape.experts * recipe_.element()),
      counts_(1.0 * sizeof(std::int64_t) * shape.experts) {}

void Dispatch::sort() {
  tape_.light(routing, 0, 3 * slice_);  // adds the router's gradient to the experts'
  choose();
  if (!recipe_.forward_only) balance();
  if (!shape_.pads) share_counts();
  small_kernels(3, 0, scores_);  // transposes the mask, numbers the tokens, and selects the numbers
  // Backward, a tensor is cleared, and each copy is read and added to its token's place there.
  tape_.light(routing, 2 * copies_, 3 * copies_);
  tape_.light(routing, 0, slice_);
}

void Dispatch::combine() {
  small_kernels(3, 2, scores_);  // transposes the gates and the mask, and selects; backward, clears and scatters
  // Scales the copies. A gate's gradient is a product of its copy and that copy's gradient, and then a sum.
  tape_.light(routing, 2 * copies_, 2 * copies_);
  tape_.light(routing, 0, 3 * copies_);
  tape_.light(routing, 0, copies_);
  tape_.keep(copies_);
  // The mirror image of the sort.
  tape_.light(routing, slice_, 0);
  tape_.light(routing, 3 * copies_, 2 * copies_);
}

void Dispatch::choose() {
  tape_.linear({routing, tokens_, tape_.hidden(), 1.0 * shape_.experts});
  // Top-k, softmax and a cast; a clear and a scatter for the gates; those and two casts for the mask; and its sum.
  // Backward: a gather, softmax between two casts, a clear and a scatter.
  small_kernels(10, 6, scores_);
  // Top-k of each expert's tokens, a clear, a scatter and a cast for their mask, and a product with the gates.
  if (shape_.has_capacity) small_kernels(5, 1, scores_);
}

// The Switch Transformer's loss. It needs each expert's count over the whole sequence. Megatron sums that over tensor
// and context ranks as one group, and here it is one after the other.
void Dispatch::balance() {
  small_kernels(2, 3, scores_);  // softmax and its sum over tokens; backward, softmax, a cast and an addition
  tell(parallel_.tensor, {Axis::tensor, tensor_slot, Collective::all_reduce, counts_});
  tell(parallel_.context, {Axis::context, context_slot, Collective::all_reduce, counts_});
  small_kernels(5, 4, 0);  // a product, a sum, a scale, and two to log the loss; backward, a fill and three products
}

// Without padding, a rank must learn how many tokens each of the others will send it.
void Dispatch::share_counts() {
  small_kernels(1, 0, scores_);
  tell(parallel_.expert_tensor, {Axis::tensor, expert_tensor_slot, Collective::all_gather, counts_});
  tell(parallel_.expert, {Axis::expert, expert_slot, Collective::all_gather, counts_ * parallel_.expert_tensor});
  // A slice, four sums and four copies to the host. A rank on its own needs one copy.
  small_kernels(parallel_.expert * parallel_.expert_tensor > 1 ? 9 : 1, 0, 0);
}

void Dispatch::small_kernels(int forward, int backward, double table) {
  const auto pass = [&](int count) {
    Pass kernels;
    if (count > 0) kernels.run(slice_of(streaming(recipe_, routing, 2 * table), count));
    return kernels;
  };
  tape_.record(pass(forward), pass(backward));
}

void Dispatch::tell(int ranks, const Communication& communication) {
  if (ranks > 1) tape_.exchange({.forward = communication});
}

}  // namespace orrery::workload::layers
