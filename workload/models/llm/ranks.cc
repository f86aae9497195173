#include "workload/models/llm/ranks.h"

#include <stdexcept>

namespace orrery::workload::llm {

RankRow row_of(const Layout& layout, SlotId slot) {
  const int expert_ranks = layout.expert_tensor * layout.expert;
  const layers::Sharing& dense = layout.dense_sharing;
  const layers::Sharing& experts = layout.expert_sharing;
  if (slot == layers::tensor_slot) return {layout.tensor, 1};
  if (slot == layers::context_slot || slot == layers::ring_out) return {layout.context, layout.tensor};
  if (slot == layers::shard_slot) return {dense.shard, layout.tensor};
  if (slot == layers::replica_slot) return {dense.replicas, layout.tensor * dense.shard};
  if (slot == layers::expert_tensor_slot) return {layout.expert_tensor, 1};
  if (slot == layers::expert_slot) return {layout.expert, layout.expert_tensor};
  if (slot == layers::expert_shard_slot) return {experts.shard, expert_ranks};
  if (slot == layers::expert_replica_slot) return {experts.replicas, expert_ranks * experts.shard};
  throw std::logic_error("a slot between stages has no row");
}

std::vector<RankAxis> axes_of(const Layout& layout) {
  return {{"tensor", layout.tensor}, {"context", layout.context}, {"data", layout.data}, {"pipeline", layout.pipeline}};
}

}  // namespace orrery::workload::llm
