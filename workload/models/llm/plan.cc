#include "workload/models/llm/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace orrery::workload::llm {

std::shared_ptr<const Pipeline> make_pipeline(const Settings& settings, const Layout& layout) {
  const ScheduleKind& schedule = settings.parallel.schedule;
  try {
    return std::make_shared<const Pipeline>(schedule, layout.pipeline_shape(), settings.forward_only);
  } catch (const InputError& error) {
    throw SettingError("workload.parallel.schedule", fmt::format("is {}, which {}", schedule.name, error.what()));
  }
}

PipelineNeeds needs_of(const Pipeline& pipeline) {
  const std::vector<int>& first = pipeline.stage(pipeline.stage_of(0, 0)).chunks;
  return {.splits_backward = pipeline.splits_backward(),
          .separates_ends = std::ranges::find(first, pipeline.shape().chunks() - 1) == first.end()};
}

Plan::Plan(const Settings& settings, int accelerators)
    : settings_(settings),
      layout_(make_layout(settings, accelerators)),
      pipeline_(make_pipeline(settings, layout_)),
      modules_(std::make_shared<const Modules>(settings, layout_, needs_of(*pipeline_))),
      first_layers_(layout_.chunk_layers.size()) {
  std::exclusive_scan(layout_.chunk_layers.begin(), layout_.chunk_layers.end(), first_layers_.begin(), 0);
}

Stage Plan::stage(int index, int position) const {
  Stage stage;
  stage.index = index;
  for (const int number : pipeline_->stage(index).chunks) {
    const auto chunk = static_cast<std::size_t>(number);
    std::vector<const Module*>& modules = stage.chunks.emplace_back();
    modules.reserve(static_cast<std::size_t>(layout_.chunk_layers[chunk]) + 2);
    if (chunk == 0) modules.push_back(&modules_->embedding());
    for (int i = 0; i < layout_.chunk_layers[chunk]; ++i)
      modules.push_back(&modules_->layer(first_layers_[chunk] + i, position));
    if (chunk + 1 == first_layers_.size()) modules.push_back(&modules_->output());
    for (const Module* module : modules) stage.weights += module->weights;
  }
  if (load().copies > 0) stage.copied_weights = stage.weights.expert * load().copies / load().experts;
  stage.resident = resident_state(settings_, layout_, stage.weights);
  return stage;
}

double Plan::slice_bytes() const {
  return settings_.element() * settings_.micro_batch * settings_.sequence_length * settings_.model.hidden /
         (layout_.context * layout_.tensor);
}

// The stages that the first micro-batch meets are paired. Their twins get the sum from them.
std::optional<int> Plan::tied_stage(int index) const {
  if (!settings_.model.tied_embeddings || !needs_of(*pipeline_).separates_ends) return std::nullopt;
  const int first = pipeline_->stage_of(0, 0);
  const int last = pipeline_->stage_of(pipeline_->shape().chunks() - 1, 0);
  if (index != first && index != last) return std::nullopt;
  return first + last - index;
}

}  // namespace orrery::workload::llm
