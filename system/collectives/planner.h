#pragma once

#include <map>
#include <memory>
#include <string>

#include "system/collectives/plan.h"
#include "system/collectives/settings.h"

namespace orrery::system {

// Cuts a collective into chunks, and takes each through the tiers.
class Planner {
 public:
  Planner(const CollectiveSettings& settings, const network::Topology& topology, Time quantum)
      : settings_(settings), topology_(topology), quantum_(quantum) {}

  // Adds the traffic that the plan uses to the communicator's.
  Plan plan(Call call, Communicator& communicator);

  // An algorithm that follows the tiers needs the members in order of node. A flat or imported one keeps their list.
  [[nodiscard]] MemberOrder order_of(const Call& call, bool is_subgroup) const;

 private:
  std::shared_ptr<const ImportedAlgorithm> imported(const std::string& path, const Call& call, int members);

  const CollectiveSettings& settings_;
  const network::Topology& topology_;
  Time quantum_;
  std::map<std::string, std::shared_ptr<const ImportedAlgorithm>> imported_;
};

}  // namespace orrery::system
