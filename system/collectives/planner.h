#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "system/collectives/plan.h"
#include "system/collectives/settings.h"

namespace orrery::system {

// Cuts a collective into chunks, and takes each through the tiers.
class Planner {
 public:
  Planner(const CollectiveSettings& settings, std::span<const network::Level> levels, Time quantum)
      : settings_(settings), levels_(levels), quantum_(quantum) {}

  // Adds the traffic that the plan uses to the communicator's.
  Plan plan(Call call, Communicator& communicator);

  // Whether an operation needs a group's members in order of node. If none does, they keep the order of their list.
  [[nodiscard]] bool orders_by_node(Collective op, bool is_subgroup) const;

 private:
  std::shared_ptr<const ImportedAlgorithm> imported(const std::string& path, const Call& call, int members);

  const CollectiveSettings& settings_;
  std::span<const network::Level> levels_;
  Time quantum_;
  std::map<std::string, std::shared_ptr<const ImportedAlgorithm>> imported_;
};

}  // namespace orrery::system
