#pragma once

#include "study/run/hardware.h"
#include "workload/models/dlrm/planner.h"

namespace orrery::study::sharding {

// Gives the plan that a scenario's `sharding` asks for: read from a file, made by the baseline, or the fastest in
// simulation of those proposed by cost.
class ShardPlanner final : public workload::dlrm::Planner {
 public:
  ShardPlanner(const system::Settings& system, const network::Network& network) : system_(system), network_(network) {}

  [[nodiscard]] workload::dlrm::Planned plan(const workload::dlrm::Settings& settings,
                                             const std::vector<workload::dlrm::Table>& tables,
                                             int accelerators) const override;

 private:
  const system::Settings& system_;
  const network::Network& network_;
};

}  // namespace orrery::study::sharding
