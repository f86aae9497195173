#pragma once

#include <map>

#include "system/settings.h"

namespace orrery::system {

// How many times longer each rank's kernels take. It holds only the ranks that `system.stragglers` names.
class Slowdowns {
 public:
  Slowdowns(const std::vector<Straggler>& stragglers, int ranks);

  [[nodiscard]] double operator[](Rank rank) const {
    const auto straggler = stragglers_.find(rank);
    return straggler == stragglers_.end() ? 1 : straggler->second;
  }
  [[nodiscard]] const std::map<Rank, double>& stragglers() const { return stragglers_; }

 private:
  std::map<Rank, double> stragglers_;
};

}  // namespace orrery::system
