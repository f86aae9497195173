#include "system/engine/compute_time.h"

#include <cmath>
#include <numbers>

#include "core/hash.h"

namespace orrery::system {

// 1 + jitter × abs(z), with z from a standard normal by the Box-Muller transform.
double ComputeTime::jitter_factor(Rank rank, std::uint64_t place) const {
  const std::uint64_t hash = hash_of(seed_, (static_cast<std::uint64_t>(rank) << 32) + place);
  const double radius = std::sqrt(-2 * std::log(unit_interval(hash)));
  const double half_normal = radius * std::cos(std::numbers::pi / 2 * unit_interval(scramble(hash)));
  return 1 + jitter_ * half_normal;
}

}  // namespace orrery::system
