#include "system/stragglers.h"

#include <fmt/core.h>

#include <set>

namespace orrery::system {

Slowdowns::Slowdowns(const std::vector<Straggler>& stragglers, int ranks) {
  for (std::size_t i = 0; i < stragglers.size(); ++i) {
    for (const Rank rank : std::set(stragglers[i].ranks.begin(), stragglers[i].ranks.end())) {
      if (rank >= ranks) {
        throw SettingError(fmt::format("system.stragglers.{}.ranks", i),
                           fmt::format("names rank {}, but ranks go from 0 to {}.", rank, ranks - 1));
      }
      stragglers_.try_emplace(rank, 1).first->second *= stragglers[i].slowdown;
    }
  }
}

}  // namespace orrery::system
