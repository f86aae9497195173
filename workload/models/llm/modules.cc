#include "workload/models/llm/modules.h"

#include "workload/models/layers/attention.h"
#include "workload/models/layers/embedding.h"
#include "workload/models/layers/experts.h"
#include "workload/models/layers/mlp.h"

namespace orrery::workload::llm {

namespace {

using layers::ExpertShare;
using layers::TokenTape;

// With no share, the layer has a dense MLP.
Module transformer_layer(TokenTape tape, const Settings& settings, std::optional<ExpertShare> share) {
  const Model& model = settings.model;
  const double stream = tape.stream_bytes();
  tape.normalise_stream();
  record_attention(tape, {.heads = model.heads,
                          .kv_heads = model.kv_heads,
                          .key_dim = model.key_dim(),
                          .value_dim = model.value_dim(),
                          .rotary = model.rotary,
                          .qk_norm = model.qk_norm,
                          .latent = model.latent});
  tape.add_residual();
  tape.normalise_stream();
  if (share) {
    record_experts(tape,
                   {.experts = model.experts,
                    .top_k = model.top_k,
                    .inner = model.expert_ffn_hidden,
                    .gated = model.gated_mlp,
                    .has_capacity = settings.routing.capacity_factor.has_value(),
                    .pads = settings.routing.pad},
                   *share);
    if (model.shared_experts > 0) {
      record_mlp(tape, 1.0 * model.shared_experts * model.expert_ffn_hidden, model.gated_mlp);
      tape.light(layers::OperatorClass::residual, 3 * stream, 3 * stream);  // adds them to the routed ones
    }
  } else {
    record_mlp(tape, model.ffn_hidden, model.gated_mlp);
  }
  tape.add_residual();
  return std::move(tape).finish(share ? "expert layer" : "layer", stream);
}

}  // namespace

Modules::Modules(const Settings& settings, const Layout& layout, PipelineNeeds needs, ExpertLoad load)
    : load_(std::move(load)), dense_layers_(settings.model.layers - settings.model.expert_layers()) {
  const Model& model = settings.model;
  const TokenTape blank(settings, {layout, model.biases, needs.splits_backward},
                        {settings.micro_batch, settings.sequence_length, model.hidden});
  const double rows = layers::vocabulary_rows(model.vocab, layout.tensor);

  TokenTape input = blank;
  record_embedding(input, rows + model.learned_positions);
  embedding_ = std::move(input).finish("embedding", std::nullopt);

  if (dense_layers_ > 0) dense_layer_ = transformer_layer(blank, settings, std::nullopt);
  for (const std::vector<double>& ranks : load_.layers) {
    for (const double share : ranks) {
      if (expert_layers_.contains(share)) continue;
      expert_layers_[share] = transformer_layer(blank, settings, ExpertShare{load_.experts, share});
    }
  }

  TokenTape last = blank;
  last.normalise_stream();
  record_loss(last, rows, !model.tied_embeddings || needs.separates_ends);
  output_ = std::move(last).finish("output", std::nullopt);
}

const Module& Modules::layer(int number, int position) const {
  return number < dense_layers_ ? dense_layer_ : expert_layers_.at(load_.of(number - dense_layers_, position));
}

}  // namespace orrery::workload::llm
