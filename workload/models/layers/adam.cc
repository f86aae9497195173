#include "workload/models/layers/adam.h"

#include "workload/models/layers/tape.h"

namespace orrery::workload::layers {

namespace {

// The ZeRO stages from which each kind of state is sharded.
constexpr int shards_optimizer = 1;
constexpr int shards_gradients = 2;
constexpr int shards_weights = 3;

double held_weights(const DataParallelism& data, Weights weights, int sharded_from) {
  if (data.zero < sharded_from) return weights.all();
  return weights.dense / data.dense_sharing.shard + weights.expert / data.expert_sharing.shard;
}

// In fp8, each weight has two more bytes, of which one is transposed.
double fp8_copies(const Recipe& recipe) { return recipe.precision == Precision::fp8 ? 2 : 0; }

}  // namespace

// Adam keeps two moments in fp32, and a master copy of any weight that is narrower (Rajbhandari et al., 2020).
Resident resident_state(const Recipe& recipe, const DataParallelism& data, Weights weights) {
  Resident resident{.weights = held_weights(data, weights, shards_weights) * (recipe.element() + fp8_copies(recipe))};
  if (recipe.forward_only) return resident;
  const double fp32_values = recipe.element() < fp32_bytes ? 3 : 2;
  resident.gradients = held_weights(data, weights, shards_gradients) * recipe.gradient_element();
  resident.optimizer = held_weights(data, weights, shards_optimizer) * (fp32_values * fp32_bytes);
  return resident;
}

// The gradient is read for its norm, to be scaled and for the update. Three fp32 values are read and written, the
// narrow weights are made again, and the gradient is cleared.
Pass adam_update(const Recipe& recipe, const DataParallelism& data, Weights weights) {
  const double narrow = recipe.element() < fp32_bytes ? recipe.element() : 0;
  const double bytes =
      held_weights(data, weights, shards_optimizer) * (3 * recipe.gradient_element() + 2 * 3 * fp32_bytes + narrow) +
      held_weights(data, weights, shards_weights) * fp8_copies(recipe) * 2 +
      resident_state(recipe, data, weights).gradients;
  Pass update;
  update.run(streaming(recipe, OperatorClass::optimizer, bytes));
  return with_changes(std::move(update), recipe.what_if);
}

}  // namespace orrery::workload::layers
