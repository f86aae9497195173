#pragma once

#include <vector>

#include "study/run/hardware.h"
#include "study/sharding/memory_tiers.h"

namespace orrery::study::sharding {

// What one accelerator can send, within its scale-up domain and beyond it. A lone accelerator has no limit.
// This must stay all that proposals know of the network, since the plan cache keys on it.
struct Ports {
  int domain = 1;
  double inner = 1e30;  // bytes per second
  double outer = 1e30;

  explicit Ports(const Hardware& hardware);
};

// Closed-form times that guide proposals. They know of no latency, overlap or contention: the simulation does.
class Costs {
 public:
  Costs(const Model& model, const Hardware& hardware, const MemoryTiers& tiers);

  [[nodiscard]] double compute(const Load& load) const;
  [[nodiscard]] double wire(const Load& load) const;
  // The bottom MLP, if the first rank alone runs it.
  [[nodiscard]] double first_rank() const { return first_rank_; }
  // Each phase takes as long as its slowest rank.
  [[nodiscard]] double estimate(const std::vector<Load>& loads) const;
  [[nodiscard]] double sync(double sharded_bytes) const { return sharded_bytes * per_synced_byte_; }

 private:
  const Model& model_;
  const MemoryTiers& tiers_;
  double per_looked_up_byte_ = 0;
  double per_id_ = 0;
  double per_direct_ = 0;
  double per_scattered_ = 0;
  double per_host_scattered_ = 0;
  double per_replicated_byte_ = 0;
  double per_synced_byte_ = 0;
  double first_rank_ = 0;
};

}  // namespace orrery::study::sharding
