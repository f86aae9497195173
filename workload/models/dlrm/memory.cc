#include "workload/models/dlrm/memory.h"

#include <algorithm>

namespace orrery::workload::dlrm {
namespace {

int ranks_sharing(Storage tier, const Layout& layout) {
  if (tier == hbm) return 1;
  return tier == pool ? layout.accelerators : std::min(layout.accelerators_per_host, layout.accelerators);
}

}  // namespace

double MemoryTiers::share(Storage tier, const Layout& layout) const {
  return capacity[tier] / ranks_sharing(tier, layout);
}

double peak_bytes(const Model& model, const Load& load, Index position) {
  return (Bytes::from(load.stored[hbm] + model.dense_bytes(position)) + Bytes::from(model.buffer_bytes(load)) +
          Bytes::from(model.activation_bytes(position)))
      .real();
}

double room_for_tables(const Model& model, const MemoryTiers& tiers, Index position) {
  return tiers.capacity[hbm] - peak_bytes(model, model.unsharded(position), position);
}

Shortfall::Shortfall(const Model& model, const MemoryTiers& tiers, const std::vector<Load>& loads) {
  const Layout& layout = model.layout;
  for (Index position = 0; position < loads.size(); ++position)
    bytes[hbm] = std::max(bytes[hbm], peak_bytes(model, loads[position], position) - tiers.capacity[hbm]);
  for (const Storage tier : {host, pool, ssd}) {
    if (!tiers.has(tier)) continue;
    const int sharing = ranks_sharing(tier, layout);
    double used = 0;
    for (Rank rank = 0; rank < layout.accelerators; ++rank) {
      used = (rank % sharing == 0 ? 0 : used) + loads[layout.position_of(rank)].stored[tier];
      bytes[tier] = std::max(bytes[tier], used - tiers.capacity[tier]);
    }
  }
}

}  // namespace orrery::workload::dlrm
