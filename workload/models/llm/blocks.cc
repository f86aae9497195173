#include "workload/models/llm/blocks.h"

#include <algorithm>
#include <cmath>

#include "workload/models/llm/dispatch.h"

namespace orrery::workload::llm {
namespace {

using enum OperatorClass;

constexpr int expert_slices = 4;

Exchange mirrored(const Exchange& both) { return {both.backward, both.forward}; }

// The operators of a transformer, in the shapes that they have on one rank. Traffic is counted in passes over a tensor.
class Writer {
 public:
  Writer(const Settings& settings, const Layout& layout)
      : settings_(settings),
        model_(settings.model),
        layout_(layout),
        tape_(settings, layout),
        element_(settings.element()),
        tokens_(1.0 * settings.micro_batch * settings.sequence_length / layout.context),
        own_tokens_(layout.sequence ? tokens_ / layout.tensor : tokens_),
        stream_(own_tokens_ * model_.hidden * element_),
        heads_(1.0 * model_.heads / layout.tensor),
        kv_heads_(std::max(1.0, 1.0 * model_.kv_heads / layout.tensor)) {}

  Block input() {
    const double rows = tokens_ * model_.hidden * element_;
    const double weights = (vocabulary_rows(settings_, layout_) + model_.learned_positions) * model_.hidden;
    tape_.hold_weights(weights);
    // The gradient is made dense, and then added to the sum so far.
    tape_.light(embedding, 2 * rows, 2 * rows + weights * (2 * element_ + 2 * settings_.gradient_element()));
    tape_.exchange(summed(model_.hidden, element_));
    tape_.dropout(stream_ / element_, 2 * element_ + 1, 2 * element_ + 1);
    return tape_.finish("embedding", std::nullopt);
  }

  Block layer(std::optional<ExpertShare> share) {
    normalise();
    model_.latent ? project_latent(*model_.latent)
                  : split_outputs(projection, model_.hidden, (heads_ + 2 * kv_heads_) * model_.head_dim);
    attend();
    split_inputs(projection, heads_ * model_.value_dim());
    add_residual();
    normalise();
    if (share) route(*share);
    const double inner = share ? 1.0 * model_.shared_experts * model_.expert_ffn_hidden : model_.ffn_hidden;
    if (inner > 0) dense_mlp(std::ceil(inner / layout_.tensor));
    if (share && inner > 0) tape_.light(residual, 3 * stream_, 3 * stream_);  // adds shared experts to routed ones
    add_residual();
    return tape_.finish(share ? "expert layer" : "layer", stream_);
  }

  Block output() {
    normalise();
    const double rows = vocabulary_rows(settings_, layout_);
    split_outputs(logits, model_.hidden, rows);
    const double scores = tokens_ * rows;
    // Unfused, the logits are copied to fp32 and pass through a maximum, a difference, an exponential, a sum and a
    // quotient; their gradient is scaled and copied back.
    const bool is_fused = settings_.software.fused_loss;
    tape_.light(loss, scores * (is_fused ? 2 * element_ : element_ + 36),
                scores * (is_fused ? 2 * element_ : element_ + 12));
    tape_.keep(scores * (is_fused ? element_ : element_ + 4));
    // Tensor ranks agree on each token's maximum, target logit and sum.
    if (layout_.tensor > 1)
      tape_.exchange({Transfer{Axis::tensor, tensor_slot, Collective::all_reduce, tokens_ * 3 * 4}});
    return tape_.finish("output", std::nullopt);
  }

 private:
  // Every rank of the group gets all `bytes`, and the gradients are summed.
  static Exchange gathered(Axis axis, Slot slot, int ranks, double bytes, double gradient_bytes) {
    if (ranks == 1) return {};
    return {Transfer{axis, slot, Collective::all_gather, bytes / ranks},
            Transfer{axis, slot, Collective::reduce_scatter, gradient_bytes}};
  }

  // What makes a tensor of this width whole on each tensor rank. What is gathered has elements of the size given.
  [[nodiscard]] Exchange made_whole(double width, double gathered_element) const {
    const double elements = tokens_ * width;
    if (layout_.tensor > 1 && !layout_.sequence) {
      return {.backward = Transfer{Axis::tensor, tensor_slot, Collective::all_reduce, elements * element_}};
    }
    return gathered(Axis::tensor, tensor_slot, layout_.tensor, elements * gathered_element, elements * element_);
  }
  [[nodiscard]] Exchange summed(double width, double gathered_element) const {
    return mirrored(made_whole(width, gathered_element));
  }
  [[nodiscard]] int tensor_slices() const { return settings_.overlap.has(Axis::tensor) ? layout_.tensor : 1; }

  // Megatron's column-parallel and row-parallel layers (Shoeybi et al., 2019; Korthikanti et al., 2022).
  void split_outputs(OperatorClass kind, double inputs, double own_outputs) {
    const bool is_logits = kind == logits;
    tape_.linear({.kind = kind,
                  .rows = tokens_,
                  .inputs = inputs,
                  .outputs = own_outputs,
                  .before = made_whole(inputs, is_logits ? element_ : element_bytes(settings_.precision)),
                  .slices = is_logits ? 1 : tensor_slices(),
                  .kept_share = own_tokens_ / tokens_,
                  .has_weights = !is_logits || !model_.tied_embeddings || layout_.pipeline > 1});
  }
  void split_inputs(OperatorClass kind, double own_inputs) {
    tape_.linear({.kind = kind,
                  .rows = tokens_,
                  .inputs = own_inputs,
                  .outputs = 1.0 * model_.hidden,
                  .after = summed(model_.hidden, element_bytes(settings_.precision)),
                  .slices = tensor_slices()});
  }

  // The backward pass reads the input and the gradient twice: once for the input's gradient, and once for the scale's.
  void normalise(double bytes) {
    tape_.light(norm, 2 * bytes, 5 * bytes);
    tape_.keep(bytes);
  }
  void normalise() {
    normalise(stream_);
    tape_.hold_weights(model_.hidden * (model_.biases ? 2 : 1));
  }

  void add_residual() {
    tape_.dropout(stream_ / element_, 1, 2 * element_ + 1);
    tape_.light(residual, 3 * stream_, 3 * stream_);
  }

  void activate(double elements) {
    const double inputs = model_.gated_mlp ? 2 : 1;
    tape_.light(activation, (inputs + 1) * elements * element_, (2 * inputs + 1) * elements * element_);
    tape_.keep(inputs * elements * element_);
  }

  void dense_mlp(double inner) {
    split_outputs(mlp, model_.hidden, model_.gated_mlp ? 2 * inner : inner);
    activate(tokens_ * inner);
    split_inputs(mlp, inner);
  }

  void project_latent(const LatentAttention& latent) {
    const double narrow = 1.0 * latent.q_rank + latent.kv_rank;
    tape_.linear({projection, own_tokens_, 1.0 * model_.hidden, narrow + latent.rope_dim});
    normalise(own_tokens_ * narrow * element_);
    split_outputs(projection, latent.q_rank > 0 ? latent.q_rank : model_.hidden, heads_ * model_.key_dim());
    split_outputs(projection, latent.kv_rank, heads_ * (model_.head_dim + latent.value_dim));
  }

  void attend() {
    const double queries = tokens_ * heads_ * model_.key_dim() * element_;
    const double keys = tokens_ * kv_heads_ * model_.key_dim() * element_;
    const double keys_and_values = keys + tokens_ * kv_heads_ * model_.value_dim() * element_;
    if (model_.qk_norm) normalise(queries + keys);
    if (model_.rotary) tape_.light(rotary, 2 * (queries + keys), 2 * (queries + keys));
    tape_.keep(queries + keys_and_values);

    const ContextExchange method = settings_.parallel.context_exchange;
    const auto trade = [&](double bytes) {
      const Transfer both{Axis::context, context_slot, Collective::all_to_all, bytes};
      if (layout_.context > 1 && method == ContextExchange::all_to_all) tape_.exchange({both, both});
    };
    trade(queries + keys_and_values);
    tape_.set_core(true);
    settings_.software.fused_attention ? attend_fused(keys_and_values) : attend_unfused(keys_and_values);
    tape_.set_core(false);
    trade(tokens_ * heads_ * model_.value_dim() * element_);
  }

  // Runs attention's operators on every context rank's keys and values. Each rank holds an early and a late part of
  // the sequence, so that all have the same work under the causal mask. Backward, the gradients travel too.
  [[nodiscard]] Pass over_context(const std::vector<Operator>& operators, double bytes, bool backward) const {
    const int ranks = layout_.context;
    const ContextExchange method = settings_.parallel.context_exchange;
    Pass pass;
    if (ranks == 1 || method != ContextExchange::ring) {
      const Exchange all = gathered(Axis::context, context_slot, method == ContextExchange::all_gather ? ranks : 1,
                                    bytes * ranks, bytes * ranks);
      pass.wait_for(all.forward);
      pass.add({operators});
      if (backward) pass.wait_for(all.backward);
      return pass;
    }
    const auto shift = [&](int parts) {
      return parts == 0 ? std::nullopt : std::optional(Transfer{Axis::context, ring_out, {}, parts * bytes});
    };
    for (int step = 0; step < ranks; ++step) {
      Phase phase{.transfer = shift((step + 1 < ranks ? 1 : 0) + (backward && step > 0 ? 1 : 0))};
      for (const Operator& work : operators) phase.operators.push_back(slice_of(work, 1.0 / ranks));
      pass.add(std::move(phase));
    }
    if (backward) pass.wait_for(shift(1));
    return pass;
  }

  [[nodiscard]] double score_count() const { return tokens_ * settings_.sequence_length * heads_; }

  void attend_fused(double keys_and_values) {
    const Software& software = settings_.software;
    const auto pass = [&](bool backward) {
      Kernel kernel =
          workload::attention(settings_.sequence_length / layout_.context, settings_.sequence_length,
                              (model_.key_dim() + model_.value_dim() + 1) / 2,
                              std::llround(heads_ * settings_.micro_batch), settings_.wide_precision(), backward);
      kernel.efficiency = software.attention_efficiency;
      if (software.attention_intensity) kernel.bytes += kernel.flops / *software.attention_intensity;
      return over_context({{attention, kernel}}, keys_and_values, backward);
    };
    tape_.record(pass(false), pass(true));
    tape_.dropout(score_count() / 2, 0, 0);
    tape_.keep(tokens_ * heads_ * 4);  // each row's log of summed exponentials
  }

  // Every score goes through memory, masked or not.
  void attend_unfused(double keys_and_values) {
    const double queries = tokens_ / settings_.micro_batch;
    const double keys = settings_.sequence_length;
    const auto times = [&](double m, double n, double k) {
      return tape_.product(attention, m, n, k, settings_.wide_precision(), heads_ * settings_.micro_batch);
    };
    const double key_dim = model_.key_dim();
    const double value_dim = model_.value_dim();
    const double scores = score_count() * element_;
    tape_.record(over_context({times(queries, keys, key_dim), tape_.streaming(softmax, 2 * scores),
                               times(queries, value_dim, keys)},
                              keys_and_values, false),
                 over_context({times(queries, keys, value_dim), times(keys, value_dim, queries),
                               tape_.streaming(softmax, 3 * scores), times(queries, key_dim, keys),
                               times(keys, key_dim, queries)},
                              keys_and_values, true));
    tape_.dropout(score_count(), 2 * element_ + 1, 2 * element_ + 1);
    tape_.keep(settings_.software.dropout ? 2 * scores : scores);
  }

  // Each tensor rank routes its own slice of the tokens. A rank's experts get `share.load` times an even part of them.
  void route(ExpertShare share) {
    const double tokens = tokens_ / layout_.tensor;
    const double slice = tokens * model_.hidden * element_;
    const double arriving = slice * model_.top_k * share.load;
    const double rows = tokens * model_.top_k * share.load * layout_.expert_tensor / share.experts;
    const double inner = std::ceil(1.0 * model_.expert_ffn_hidden / layout_.expert_tensor);
    Exchange sliced;
    if (layout_.tensor > 1 && !layout_.sequence) {
      sliced.backward = Transfer{Axis::tensor, tensor_slot, Collective::all_gather, slice};
    }
    Exchange spread;
    if (layout_.expert > 1) {
      spread = {Transfer{Axis::expert, expert_slot, Collective::all_to_all, arriving, Uneven::received},
                Transfer{Axis::expert, expert_slot, Collective::all_to_all, arriving, Uneven::sent}};
    }
    const double together = arriving * layout_.expert_tensor;
    // The dispatcher gathers the tokens, not the experts' own layers, so no GEMM runs beside that in either direction.
    const Exchange shared = gathered(Axis::tensor, expert_tensor_slot, layout_.expert_tensor, together, together);
    const bool overlaps = settings_.overlap.has(Axis::expert) && layout_.expert > 1;
    const Exchange beside = overlaps ? std::exchange(spread, {}) : Exchange{};
    const int slices = overlaps ? expert_slices : 1;

    Dispatch dispatch(settings_, layout_, tape_, tokens);
    tape_.exchange(sliced);
    dispatch.sort();
    Pass stall;
    stall.add({.stall = settings_.software.routing_overhead});
    tape_.record(stall, stall);
    tape_.exchange(spread);
    tape_.exchange(shared);
    // Tokens arrive in the order of their senders, and each expert needs its own in one piece.
    const double regrouped = layout_.expert * layout_.expert_tensor > 1 && share.experts > 1 ? 2 * together : 0;
    tape_.light(routing, regrouped, regrouped);
    if (settings_.precision == Precision::fp8) {
      // GEMMs in fp8 take rows in sixteens, so an input of uneven length is copied with padding. The output is cut to
      // length, so its gradient is copied into a cleared tensor (Megatron-Core 0.11, transformer/moe/experts.py).
      tape_.light(cast, settings_.routing.pad ? 0 : 2 * together, together);
      tape_.light(cast, 0, 2 * together);
    }
    tape_.linear({.kind = experts,
                  .rows = rows,
                  .inputs = 1.0 * model_.hidden,
                  .outputs = model_.gated_mlp ? 2 * inner : inner,
                  .count = share.experts,
                  .before = beside,
                  .slices = slices});
    activate(rows * share.experts * inner);
    tape_.linear({.kind = experts,
                  .rows = rows,
                  .inputs = inner,
                  .outputs = 1.0 * model_.hidden,
                  .count = share.experts,
                  .after = mirrored(beside),
                  .slices = slices});
    tape_.light(routing, regrouped, regrouped);
    tape_.exchange(mirrored(shared));
    tape_.exchange(mirrored(spread));
    dispatch.combine();
    tape_.exchange(mirrored(sliced));
  }

  const Settings& settings_;
  const Model& model_;
  const Layout& layout_;
  Tape tape_;
  double element_;
  double tokens_;      // of a micro-batch, on one context rank
  double own_tokens_;  // of those, the ones that this tensor rank holds between GEMMs
  double stream_;      // their bytes in the residual stream
  double heads_;
  double kv_heads_;
};

}  // namespace

Block embedding_block(const Settings& settings, const Layout& layout) { return Writer(settings, layout).input(); }

Block layer_block(const Settings& settings, const Layout& layout, std::optional<ExpertShare> share) {
  return Writer(settings, layout).layer(share);
}

Block output_block(const Settings& settings, const Layout& layout) { return Writer(settings, layout).output(); }

double vocabulary_rows(const Settings& settings, const Layout& layout) {
  return std::ceil(settings.model.vocab / (128.0 * layout.tensor)) * 128;
}

double slice_bytes(const Settings& settings, const Layout& layout) {
  return settings.element() * settings.micro_batch * settings.sequence_length * settings.model.hidden /
         (layout.context * layout.tensor);
}

}  // namespace orrery::workload::llm
