#include "study/sharding/sizing.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "study/sharding/cuts.h"
#include "study/sharding/proposer.h"
#include "workload/models/dlrm/planner.h"

namespace orrery::study::sharding {

std::optional<int> accelerators_needed(const Settings& settings, const std::vector<Table>& tables,
                                       const Hardware& hardware, const Progress& progress) {
  const std::int64_t unit =
      std::lcm<std::int64_t, std::int64_t>(ranks_on_a_host(hardware.system), settings.sharding.replicas.value_or(1));
  const std::int64_t most_units = most_accelerators_tried / unit;
  const auto accelerators = [&](std::int64_t units) { return static_cast<int>(units * unit); };
  // At worst there is one try as it is, and then a doubling and a halving for each bit.
  StepCounter tries(progress, 1 + 2 * std::bit_width(static_cast<std::uint64_t>(most_units)));
  const auto fits = [&](int count) {
    const MemoryTiers tiers = memory_tiers(hardware.system, count);
    const Model model(settings, tables, layout_on(settings, hardware.system, count));
    const bool has_room =
        can_shard(model) && tightest_plan(model, tiers, Costs(model, hardware, tiers), tries).shortfall == 0;
    tries.finish_step();
    return has_room;
  };
  if (fits(hardware.accelerators)) return hardware.accelerators;

  std::int64_t too_few = hardware.accelerators / unit;
  std::int64_t enough = too_few + 1;
  for (;; enough *= 2) {
    enough = std::min(enough, most_units);
    if (enough <= too_few) return std::nullopt;
    if (fits(accelerators(enough))) break;
    too_few = enough;
  }
  while (enough - too_few > 1) {
    const std::int64_t middle = std::midpoint(too_few, enough);
    if (fits(accelerators(middle))) {
      enough = middle;
    } else {
      too_few = middle;
    }
  }
  return accelerators(enough);
}

}  // namespace orrery::study::sharding
