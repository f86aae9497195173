#include "workload/models/llm/plan.h"

#include <numeric>

namespace orrery::workload::llm {

Plan::Plan(const Settings& settings, int accelerators)
    : settings_(settings),
      layout_(make_layout(settings, accelerators)),
      load_(expert_load(settings, layout_)),
      embedding_(embedding_block(settings, layout_)),
      dense_layer_(layer_block(settings, layout_, std::nullopt)),
      output_(output_block(settings, layout_)),
      first_layers_(layout_.chunk_layers.size()) {
  std::exclusive_scan(layout_.chunk_layers.begin(), layout_.chunk_layers.end(), first_layers_.begin(), 0);
  for (const std::vector<double>& ranks : load_.layers) {
    for (const double load : ranks) {
      if (!expert_layers_.contains(load))
        expert_layers_[load] = layer_block(settings, layout_, {{load_.experts, load}});
    }
  }
}

const Block& Plan::layer(int number, int position) const {
  const int dense_layers = settings_.model.layers - settings_.model.expert_layers();
  return number < dense_layers ? dense_layer_ : expert_layers_.at(load_.of(number - dense_layers, position));
}

Stage Plan::stage(int index, int position) const {
  Stage stage;
  stage.index = index;
  const std::size_t chunks = layout_.chunk_layers.size();
  for (auto chunk = static_cast<std::size_t>(index); chunk < chunks; chunk += std::size_t(layout_.pipeline)) {
    std::vector<const Block*>& blocks = stage.chunks.emplace_back();
    if (chunk == 0) blocks.push_back(&embedding_);
    for (int i = 0; i < layout_.chunk_layers[chunk]; ++i) blocks.push_back(&layer(first_layers_[chunk] + i, position));
    if (chunk + 1 == chunks) blocks.push_back(&output_);
    for (const Block* block : blocks) stage.weights += block->weights;
  }
  if (load_.copies > 0) stage.copied_weights = stage.weights.expert * load_.copies / load_.experts;
  count_state(stage);
  return stage;
}

// Adam keeps two moments in fp32, and a master copy of any weight that is narrower (Rajbhandari et al., 2020).
void Plan::count_state(Stage& stage) const {
  const double all = stage.weights.all();
  const double shard =
      stage.weights.dense / layout_.dense_sharing.shard + stage.weights.expert / layout_.expert_sharing.shard;
  const auto held = [&](int sharded_from) { return layout_.zero >= sharded_from ? shard : all; };
  const double element = settings_.element();
  const double fp8_copies = settings_.precision == Precision::fp8 ? 2 : 0;  // one is transposed
  stage.resident.weights = held(3) * (element + fp8_copies);
  if (settings_.forward_only) return;
  stage.resident.gradients = held(2) * settings_.gradient_element();
  stage.resident.optimizer = held(1) * (element < 4 ? 12 : 8);

  // The gradient is read for its norm, to be scaled and for the update. Three fp32 values are read and written, the
  // narrow weights are made again, and the gradient is cleared.
  const double bytes = held(1) * (3 * settings_.gradient_element() + 24 + (element < 4 ? element : 0)) +
                       held(3) * fp8_copies * 2 + stage.resident.gradients;
  Pass update;
  update.run(Tape(settings_, layout_).streaming(OperatorClass::optimizer, bytes));
  stage.optimizer = with_changes(update, settings_.what_if);
}

}  // namespace orrery::workload::llm
