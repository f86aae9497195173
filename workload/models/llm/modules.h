#pragma once

#include <map>

#include "workload/models/layers/module.h"
#include "workload/models/llm/routing.h"

namespace orrery::workload::llm {

using layers::Direction;
using layers::Module;

// What a pipeline asks of the modules that it runs.
struct PipelineNeeds {
  bool splits_backward = false;
  bool separates_ends = false;  // the embedding and the output layer are on different stages
};

// The kinds of module in a transformer, in the shapes that they have on one rank. They depend on the micro-batch and on
// the ranks that divide a layer, but not on data parallelism, nor on where the pipeline is cut.
class Modules {
 public:
  Modules(const Settings& settings, const Layout& layout, PipelineNeeds needs, ExpertLoad load);

  [[nodiscard]] const ExpertLoad& load() const { return load_; }
  [[nodiscard]] const Module& embedding() const { return embedding_; }
  // `position` is the rank's place in its expert group.
  [[nodiscard]] const Module& layer(int number, int position) const;
  // The last norm, the logits and the loss.
  [[nodiscard]] const Module& output() const { return output_; }

 private:
  ExpertLoad load_;
  int dense_layers_;
  Module embedding_;
  Module dense_layer_;
  std::map<double, Module> expert_layers_;  // by load
  Module output_;
};

}  // namespace orrery::workload::llm
