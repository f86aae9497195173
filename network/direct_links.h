#pragma once

#include <map>
#include <vector>

#include "network/shortest_paths.h"

namespace orrery::network {

// The cables of a graph that join two of its first `ports` vertices, with no switch between. Parallel ones count as
// one.
class DirectLinks {
 public:
  DirectLinks(int ports, const std::vector<GraphEdge>& edges);

  [[nodiscard]] const std::map<int, Bandwidth>& neighbours(int port) const {
    return neighbours_[static_cast<Index>(port)];
  }

  // The full graph, or the rings and lines, that join the blocks of `below` ports within every block of `unit`, if the
  // links there are just those of such axes and the ports are numbered row by row. Each level has its size and wiring
  // only.
  [[nodiscard]] std::vector<Level> axes(int below, int unit) const;

 private:
  // Whether each port has a link to the one `offset` places on along an axis, if that is in its row.
  [[nodiscard]] bool has_links(int stride, int length, int offset) const;

  std::vector<std::map<int, Bandwidth>> neighbours_;
};

// Rings through all of some vertices, each carrying `bandwidth`, that the links have room for at once.
struct Rings {
  Bandwidth bandwidth{};
  std::vector<std::vector<int>> orders{};
};

// Links between vertices that count from 0, the lower first.
using LinkBandwidths = std::map<std::pair<int, int>, Bandwidth>;

// Searches for the rings that carry most, as NCCL does on direct links. The search is bounded, so it may miss some.
Rings find_rings(int vertices, const LinkBandwidths& links);

}  // namespace orrery::network
