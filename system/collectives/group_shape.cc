#include "system/collectives/group_shape.h"

#include <algorithm>
#include <numeric>

#include "core/hash.h"
#include "network/capacity.h"

namespace orrery::system {
namespace {

// Calls `visit(count)` for each unit of `unit` accelerators that holds any of the nodes.
template <class Visit>
void for_each_unit(std::span<const NodeId> nodes, int unit, Visit visit) {
  for (auto first = nodes.begin(); first != nodes.end();) {
    const auto last = std::lower_bound(first, nodes.end(), (*first / unit + 1) * unit);
    visit(static_cast<int>(last - first));
    first = last;
  }
}

// A ring needs two members. Where each pair has a link, the slowest ring is that of the fewest.
int smallest_ring(const GroupShape& shape, const network::Level& domain) {
  if (domain.wiring != network::Wiring::full) return 2;
  int fewest = shape.size;
  for (const int count : shape.uneven_domains) {
    if (count > 1) fewest = std::min(fewest, count);
  }
  return fewest;
}

// The shape without its capacities.
GroupShape lay_out(std::span<const NodeId> nodes, std::span<const network::Level> levels) {
  GroupShape shape{.size = static_cast<int>(nodes.size())};
  int unit = 1;
  int covered = 1;
  for (std::size_t level = 0; level < levels.size() && covered < shape.size; ++level) {
    unit *= levels[level].size;
    int common = 0;
    for_each_unit(nodes, unit, [&](int count) { common = std::gcd(common, count); });
    if (common > covered) shape.axes.push_back({{covered, common / covered}, static_cast<int>(level)});
    covered = common;
  }

  const int domain = network::domain_size(levels);
  for_each_unit(nodes, domain, [&](int count) { shape.uneven_domains.push_back(count); });
  shape.domains = static_cast<int>(shape.uneven_domains.size());
  if (std::ranges::count(shape.uneven_domains, shape.uneven_domains.front()) == shape.domains) {
    shape.uneven_domains.clear();
    return shape;
  }
  const int outermost = shape.axes.back().level;
  if (levels.front().size == domain && levels[static_cast<Index>(outermost)].wiring == network::Wiring::switched) {
    shape.uneven_axes = {{{1, smallest_ring(shape, levels.front())}, 0},
                         {{std::ranges::min(shape.uneven_domains), shape.domains}, outermost}};
  }
  return shape;
}

template <class Visit>
void for_each_axis(GroupShape& shape, Visit visit) {
  std::ranges::for_each(shape.axes, visit);
  std::ranges::for_each(shape.uneven_axes, visit);
}

}  // namespace

std::size_t GroupShapeHash::operator()(const GroupShape& shape) const {
  std::uint64_t hash = SequenceHash{}(shape.uneven_domains);
  for (const GroupShape::Axis& axis : shape.axes)
    hash = hash_of(hash ^ bits_of(axis.capacity.narrowest.bytes_per_second), axis.dimension.size, axis.level);
  return hash;
}

GroupShape shape_of(std::span<const NodeId> nodes, const network::Topology& topology) {
  GroupShape shape = lay_out(nodes, topology.levels());
  for_each_axis(shape,
                [&](GroupShape::Axis& axis) { axis.capacity = topology.capacity(nodes, axis.level, axis.dimension); });
  return shape;
}

GroupShape shape_of(std::span<const NodeId> nodes, std::span<const network::Level> levels) {
  GroupShape shape = lay_out(nodes, levels);
  for_each_axis(shape, [&](GroupShape::Axis& axis) {
    axis.capacity = network::regular_capacity(levels, axis.level, axis.dimension);
  });
  return shape;
}

int tier_between(NodeId a, NodeId b, std::span<const network::Level> levels) {
  for (const network::Level& level : levels) {
    a /= level.size;
    b /= level.size;
    if (a == b) return level.tier;
  }
  return 0;
}

int domain_size(std::span<const network::Level> levels) { return network::domain_size(levels); }

}  // namespace orrery::system
