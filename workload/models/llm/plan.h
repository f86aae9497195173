#pragma once

#include <map>
#include <vector>

#include "workload/models/llm/blocks.h"
#include "workload/models/llm/routing.h"

namespace orrery::workload::llm {

// Bytes that a rank holds throughout the step.
struct Resident {
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;

  [[nodiscard]] double all() const { return weights + gradients + optimizer; }
};

// The part of the model that one rank runs. It points into its Plan.
struct Stage {
  int index = 0;
  std::vector<std::vector<const Block*>> chunks;
  Weights weights;
  double copied_weights = 0;  // of duplicated experts
  Resident resident;
  Pass optimizer;
};

// A model, cut up for a number of accelerators. It is cheap to make, as nothing in it grows with ranks or the batch.
class Plan {
 public:
  Plan(const Settings& settings, int accelerators);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const ExpertLoad& load() const { return load_; }
  // `position` is the rank's place in its expert group.
  [[nodiscard]] Stage stage(int index, int position) const;

 private:
  [[nodiscard]] const Block& layer(int number, int position) const;
  void count_state(Stage& stage) const;

  const Settings& settings_;
  Layout layout_;
  ExpertLoad load_;
  Block embedding_;
  Block dense_layer_;
  Block output_;
  std::map<double, Block> expert_layers_;  // by load
  std::vector<int> first_layers_;          // of each chunk
};

}  // namespace orrery::workload::llm
