#pragma once

#include <vector>

#include "workload/models/llm/layout.h"
#include "workload/workload.h"

namespace orrery::workload::llm {

// The keys that a search varies, in the order that it settles them. Each settles as much of the bounds as it can for
// those after it: the first six say whether the ranks and the batch divide, and the next two fix the modules.
enum class LayoutKey : std::uint8_t {
  tensor,
  context,
  pipeline,
  expert,
  expert_tensor,
  micro_batch,
  sequence,
  recompute,
  zero,
  virtual_stages,
  schedule
};

// A choice for each key, with the values that suit this model and cluster. Not every combination of them is valid.
std::vector<Choice> layout_choices(const Settings& settings, const Cluster& cluster);

// Gives a key one of the values of its choice.
void choose(Settings& settings, LayoutKey key, const Choice& choice, int pick);

}  // namespace orrery::workload::llm
