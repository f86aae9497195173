#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "network/fabric.h"

namespace orrery::network {

struct GraphEdge {
  Ends ends;
  LinkId id;
  Link link;
};

// Routes on any graph in which each link has a twin in the other direction. A path passes through as few accelerators
// as it can, then crosses as few links, then prefers faster links. One object must not serve two threads.
class ShortestPaths {
 public:
  // Vertices below `accelerators` are accelerators.
  ShortestPaths(int vertices, int accelerators, const std::vector<GraphEdge>& edges, Routing routing);
  ~ShortestPaths();
  ShortestPaths(const ShortestPaths&) = delete;
  ShortestPaths& operator=(const ShortestPaths&) = delete;

  // Adds the route's load and returns its latency, or nothing if no path joins the two. Load splits on its way to
  // `to`, or on its way back to `from` if `from_source`. It is cheapest to choose the end that many routes share.
  [[nodiscard]] std::optional<Time> route(int from, int to, Flow flow, Outlet out, bool from_source = false) const;
  // The same for all the messages of an exchange among `ports`, which are vertices, with load spread over all equal
  // paths. It routes once for each destination's switch.
  [[nodiscard]] std::optional<Time> spread(std::span<const Port> ports, Outlet out) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace orrery::network
