// A group's capacity comes from the routes between its neighbours, as a ring through it would take them. As in a
// regular tier, it is that of the members' own cables: what is thin or shared further in is left to the backend, unless
// every route is that thin.

#include "network/cabling.h"

#include <algorithm>

namespace orrery::network {
namespace {

// Cuts ports, which are in order, where they pass from one block of `size` to another.
std::vector<std::span<const int>> blocks_of(std::span<const int> ports, int size) {
  std::vector<std::span<const int>> blocks;
  for (auto first = ports.begin(); first != ports.end();) {
    const auto last = std::lower_bound(first, ports.end(), (*first / size + 1) * size);
    blocks.emplace_back(first, last);
    first = last;
  }
  return blocks;
}

}  // namespace

// The rates at which one message could cross the parts of its route.
struct Cabling::RouteFigures final : LoadSink {
  RouteFigures(const std::vector<GraphEdge>& all, Ends pair) : edges(&all), ends(pair) {}

  void add(LinkId link, double weight) override {
    const GraphEdge& edge = (*edges)[link];
    const Bandwidth rate = edge.link.bandwidth * (1 / weight);
    if (edge.ends.from == ends.from) first = std::min(first, rate);
    if (edge.ends.to == ends.to) last = std::min(last, rate);
    if (edge.ends.from != ends.from && edge.ends.to != ends.to) between = std::min(between, rate);
  }

  const std::vector<GraphEdge>* edges;
  Ends ends;
  Bandwidth first = Bandwidth::unlimited();
  Bandwidth between = Bandwidth::unlimited();
  Bandwidth last = Bandwidth::unlimited();
  Time latency;
};

Cabling::Cabling(std::vector<GraphEdge> edges, int vertices, int accelerators, int ports, Routing routing)
    : edges_(std::move(edges)),
      accelerators_(accelerators),
      ports_(ports),
      paths_(vertices, accelerators, edges_, routing),
      direct_(ports, edges_) {
  if (routing.ecmp || routing.single_path) even_paths_.emplace(vertices, accelerators, edges_, Routing{});
}

// Between the two ends, hashes spread a group's pairs over all the equal paths.
std::optional<Cabling::RouteFigures> Cabling::route_figures(int from, int to) const {
  RouteFigures figures(edges_, {from, to});
  const std::optional<Time> latency = paths_.route(from, to, {}, {figures, 0});
  if (!latency) return std::nullopt;
  figures.latency = *latency;
  RouteFigures spread(edges_, {from, to});
  if (even_paths_ && even_paths_->route(from, to, {}, {spread, 0})) figures.between = spread.between;
  return figures;
}

// Routes prefer switches to passing through accelerators, so a grid beside switches does not carry all its traffic.
bool Cabling::has_way_through_switches(int below, int unit) const {
  struct SwitchFinder final : LoadSink {
    explicit SwitchFinder(const Cabling& owner) : cabling(owner) {}
    void add(LinkId link, double /*weight*/) override {
      found = found || cabling.edges_[link].ends.to >= cabling.accelerators_;
    }
    const Cabling& cabling;
    bool found = false;
  } finder(*this);
  // The first block that has no link to block 0 tells.
  int far = below;
  while (far < unit && direct_.neighbours(0).contains(far)) far += below;
  return far < unit && paths_.route(0, far, {}, {finder, 0}) && finder.found;
}

std::vector<Level> Cabling::levels(int below, int unit) const {
  std::vector<Level> levels = direct_.axes(below, unit);
  if (levels.empty() || has_way_through_switches(below, unit)) levels = {{.size = unit / below}};
  int stride = below;
  for (Level& level : levels) {
    const std::optional<RouteFigures> route = level.size > 1 ? route_figures(0, stride) : std::nullopt;
    level.bandwidth = route ? std::min({route->first, route->between, route->last}) : Bandwidth::unlimited();
    level.latency = route ? route->latency : Time{};
    level.rails = level.wiring != Wiring::switched;
    level.extends_level_below = stride > below;
    stride *= level.size;
  }
  return levels;
}

void Cabling::measure(const Crossing& crossing, Capacity& capacity) const {
  measure_neighbours(crossing, capacity);
  if (capacity.wiring == Wiring::switched && crossing.below == 1 && crossing.dimension.stride == 1)
    use_direct_links(crossing, capacity);
  if (capacity.wiring == Wiring::full) measure_full_graph(crossing, capacity);
}

// A member's neighbour has the same place as it does in the next block that holds any members.
void Cabling::measure_neighbours(const Crossing& crossing, Capacity& capacity) const {
  Bandwidth narrowest = Bandwidth::unlimited();
  Bandwidth widest;
  Bandwidth widest_between;
  std::vector<Time> latencies;
  for (const std::span<const int> unit : blocks_of(crossing.ports, crossing.unit)) {
    const std::vector<std::span<const int>> blocks = blocks_of(unit, crossing.below);
    const bool is_open = capacity.wiring != Wiring::switched && capacity.links == 1;
    const std::size_t hops = is_open || blocks.size() == 1 ? blocks.size() - 1 : blocks.size();
    for (std::size_t block = 0; block < hops; ++block) {
      const std::span<const int> next = blocks[(block + 1) % blocks.size()];
      for (std::size_t i = 0; i < blocks[block].size(); ++i) {
        const auto route = route_figures(blocks[block][i] % ports_, next[i % next.size()] % ports_);
        if (!route) continue;
        narrowest = std::min({narrowest, route->first, route->last});
        widest = std::max({widest, route->first, route->last});
        widest_between = std::max(widest_between, route->between);
        latencies.push_back(route->latency);
      }
    }
  }
  if (latencies.empty()) return;
  capacity.narrowest = std::min(narrowest, widest_between);
  capacity.widest = std::min(widest, widest_between);
  const auto median = latencies.begin() + (std::ssize(latencies) - 1) / 2;
  std::nth_element(latencies.begin(), median, latencies.end());
  capacity.latency = *median;
}

// Each member uses its links to all the others, and not only to its neighbour.
void Cabling::measure_full_graph(const Crossing& crossing, Capacity& capacity) const {
  for (const std::span<const int> unit : blocks_of(crossing.ports, crossing.unit)) {
    for (const int from : unit) {
      for (const auto& [local, bandwidth] : direct_.neighbours(from % ports_)) {
        const int to = from - from % ports_ + local;
        if (to / crossing.below == from / crossing.below || !std::ranges::binary_search(unit, to)) continue;
        capacity.narrowest = std::min(capacity.narrowest, bandwidth);
        capacity.widest = std::max(capacity.widest, bandwidth);
      }
    }
  }
}

LinkBandwidths Cabling::links_among(std::span<const int> members) const {
  LinkBandwidths links;
  for (int position = 0; position < std::ssize(members); ++position) {
    const int from = members[static_cast<Index>(position)];
    for (const auto& [local, bandwidth] : direct_.neighbours(from % ports_)) {
      const int to = from - from % ports_ + local;
      const auto other = std::ranges::lower_bound(members, to);
      if (to > from && other != members.end() && *other == to)
        links[{position, static_cast<int>(other - members.begin())}] = bandwidth;
    }
  }
  return links;
}

// Members of an irregular graph may still have a link for each pair, or links that form rings.
void Cabling::use_direct_links(const Crossing& crossing, Capacity& capacity) const {
  const int size = crossing.dimension.size;
  if (size < 3) return;
  std::vector<LinkBandwidths> units;
  for (const std::span<const int> unit : blocks_of(crossing.ports, crossing.unit)) {
    units.push_back(links_among(unit));
    if (std::ssize(unit) != size || std::ssize(units.back()) < size) return;
  }
  const auto is_full = [&](const LinkBandwidths& links) {
    return std::ssize(links) == std::int64_t{size} * (size - 1) / 2;
  };
  if (std::ranges::all_of(units, is_full)) {
    capacity.wiring = Wiring::full;
    capacity.links = size - 1;
    return;
  }

  std::vector<const Rings*> found;
  std::size_t count = std::numeric_limits<std::size_t>::max();
  Bandwidth per_ring = Bandwidth::unlimited();
  for (const LinkBandwidths& links : units) {
    const auto [entry, is_new] = known_rings_.try_emplace({size, links});
    if (is_new) entry->second = find_rings(size, links);
    found.push_back(&entry->second);
    count = std::min(count, entry->second.orders.size());
    per_ring = std::min(per_ring, entry->second.bandwidth);
  }
  if (per_ring * static_cast<double>(count) <= capacity.narrowest) return;
  capacity.links = static_cast<int>(count);
  capacity.narrowest = per_ring;
  capacity.widest = per_ring;
  int first = 0;
  for (const Rings* rings : found) {
    for (const std::vector<int>& order : std::span(rings->orders).first(count)) {
      for (std::size_t i = 0; i < order.size(); ++i)
        capacity.rings.list.emplace_back(first + order[i], first + order[(i + 1) % order.size()]);
    }
    first += size;
  }
  const auto [from, to] = capacity.rings.list.front();
  const auto hop =
      route_figures(crossing.ports[static_cast<Index>(from)] % ports_, crossing.ports[static_cast<Index>(to)] % ports_);
  if (hop) capacity.latency = hop->latency;
}

}  // namespace orrery::network
