#include "system/collectives/nccl/group_tiers.h"

#include <algorithm>
#include <map>
#include <span>

namespace orrery::system::nccl {
namespace {

using network::Capacity;
using network::Wiring;
using Axis = GroupShape::Axis;

bool is_grid(const Axis& axis) { return axis.capacity.wiring == Wiring::ring || axis.capacity.wiring == Wiring::line; }

bool are_of_one_grid(const Axis& a, const Axis& b) {
  return is_grid(a) && is_grid(b) && a.capacity.tier == b.capacity.tier &&
         a.capacity.is_network == b.capacity.is_network;
}

// A grid runs one bucket algorithm for each axis at once, each starting in its own axis and going on in turn (Sack and
// Gropp, 2012). Returns the share of all their bytes that axis `which` carries.
double share_of(std::span<const Axis> axes, std::size_t which) {
  double carried = 0;
  double total = 0;
  for (std::size_t start = 0; start < axes.size(); ++start) {
    double left = 1;
    for (std::size_t later = 0; later < axes.size(); ++later) {
      const std::size_t axis = (start + later) % axes.size();
      const double sent = left - left / axes[axis].dimension.size;
      left -= sent;
      total += sent;
      if (axis == which) carried += sent;
    }
  }
  return carried / total;
}

void add_axis(GroupTier& tier, const Axis& axis, double share) {
  const Capacity& capacity = axis.capacity;
  const double per_link = share / capacity.links;
  if (!capacity.rings.list.empty()) {
    tier.neighbours.push_back({capacity.rings, {}, per_link});
  } else if (capacity.wiring == Wiring::full) {
    tier.neighbours.push_back({network::Everyone{}, axis.dimension, per_link});
  } else {
    tier.neighbours.push_back({network::Shift{1}, axis.dimension, per_link});
    if (capacity.links == 2) tier.neighbours.push_back({network::Shift{-1}, axis.dimension, per_link});
  }
  tier.size *= axis.dimension.size;
  tier.hops += axis.dimension.size - 1;
  tier.seconds_per_byte = std::max(tier.seconds_per_byte, per_link / capacity.per_link().bytes_per_second);
}

GroupTier tier_of(std::span<const Axis> axes) {
  const Capacity& capacity = axes.front().capacity;
  GroupTier tier{.lanes = axes.front().dimension.stride,
                 .is_network = capacity.is_network,
                 .is_grid = is_grid(axes.front()),
                 .is_switched = capacity.wiring == Wiring::switched,
                 .reduces = capacity.reduces,
                 .latency = capacity.latency.seconds()};
  for (std::size_t i = 0; i < axes.size(); ++i) add_axis(tier, axes[i], share_of(axes, i));
  return tier;
}

// Rings within domains that hold unlike numbers of members. In a full graph they use every link among those members.
GroupTier within_uneven_domains(const GroupShape& shape) {
  const Axis& axis = shape.uneven_axes.front();
  std::map<int, network::Pairs> by_links;
  int first = 0;
  for (const int count : shape.uneven_domains) {
    const int links = std::min(count - 1, axis.capacity.wiring == Wiring::full ? count : 1);
    for (int i = 0; i < count; ++i) {
      for (int by = 1; by <= links; ++by) by_links[links].list.emplace_back(first + i, first + (i + by) % count);
    }
    first += count;
  }
  GroupTier tier = tier_of({&axis, 1});
  tier.size = std::ranges::max(shape.uneven_domains);
  tier.hops = shape.size - shape.domains;
  tier.neighbours.clear();
  for (auto& [links, pairs] : by_links) tier.neighbours.push_back({std::move(pairs), {}, 1.0 / links});
  return tier;
}

// Between them there are as many rings as the emptiest one has ports.
GroupTier across_uneven_domains(const GroupShape& shape) {
  const Axis& axis = shape.uneven_axes.back();
  const int rings = axis.dimension.stride;
  network::Pairs pairs;
  int first = 0;
  for (const int count : shape.uneven_domains) {
    for (int i = 0; i < rings; ++i) pairs.list.emplace_back(first + i, (first + count) % shape.size + i);
    first += count;
  }
  GroupTier tier = tier_of({&axis, 1});
  tier.neighbours = {{std::move(pairs)}};
  return tier;
}

}  // namespace

std::vector<GroupTier> tiers_of(const GroupShape& shape) {
  if (!shape.uneven_axes.empty()) return {within_uneven_domains(shape), across_uneven_domains(shape)};
  std::vector<GroupTier> tiers;
  for (auto first = shape.axes.begin(); first != shape.axes.end();) {
    const auto last =
        std::find_if(first + 1, shape.axes.end(), [&](const Axis& axis) { return !are_of_one_grid(*first, axis); });
    tiers.push_back(tier_of({first, last}));
    first = last;
  }
  // One ring through the whole group visits every unit in turn. With a grid, the units work side by side.
  if (std::ranges::none_of(tiers, &GroupTier::is_grid)) {
    for (GroupTier& tier : tiers) tier.hops *= shape.size / (tier.lanes * tier.size);
  }
  return tiers;
}

}  // namespace orrery::system::nccl
