#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "network/direct_links.h"
#include "network/shortest_paths.h"

namespace orrery::network {

// A graph's cables and routes, and what they let a group of accelerators send. One object must not serve two threads.
class Cabling {
 public:
  // The first `ports` vertices are the tier's ports. Those below `accelerators` are accelerators.
  Cabling(std::vector<GraphEdge> edges, int vertices, int accelerators, int ports, Routing routing);

  [[nodiscard]] const std::vector<GraphEdge>& edges() const { return edges_; }
  [[nodiscard]] const ShortestPaths& paths() const { return paths_; }

  // The levels that join blocks of `below` ports into blocks of `unit`: the axes of a grid, or else one level.
  [[nodiscard]] std::vector<Level> levels(int below, int unit) const;

  // A group at one level. Its ports are in order, and count on from one copy of the graph to the next.
  struct Crossing {
    std::span<const int> ports;
    int below;
    int unit;
    Dimension dimension;
  };
  // Replaces the level's typical figures in `capacity` with those of the members' own cables.
  void measure(const Crossing& crossing, Capacity& capacity) const;

 private:
  struct RouteFigures;

  [[nodiscard]] std::optional<RouteFigures> route_figures(int from, int to) const;
  [[nodiscard]] bool has_way_through_switches(int below, int unit) const;
  void measure_neighbours(const Crossing& crossing, Capacity& capacity) const;
  void measure_full_graph(const Crossing& crossing, Capacity& capacity) const;
  void use_direct_links(const Crossing& crossing, Capacity& capacity) const;
  [[nodiscard]] LinkBandwidths links_among(std::span<const int> members) const;

  std::vector<GraphEdge> edges_;
  int accelerators_;
  int ports_;
  ShortestPaths paths_;
  std::optional<ShortestPaths> even_paths_;  // if `paths_` takes one path for each pair
  DirectLinks direct_;
  mutable std::map<std::pair<int, LinkBandwidths>, Rings> known_rings_;
};

}  // namespace orrery::network
