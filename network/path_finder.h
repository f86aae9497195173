#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "network/path_search.h"

namespace orrery::network {

// Carries flow over the cheapest paths of a graph to one vertex, the root. At each vertex the flow splits evenly over
// the arcs that lie on such a path, or takes one of them.
//
// There are two ways to find those arcs. Searching from both ends sees only the neighbourhood of one path: in a fat
// tree, two leaves meet at the spines. Searching the whole graph from the root serves every source at once. A root gets
// the second once the first has cost as much, so that neither is ever more than twice as slow as the better.
class PathFinder {
 public:
  struct Source {
    Index vertex;
    double weight;
    Time latency;  // so far
  };
  struct Hop {
    LinkId link;
    double weight;
  };
  // Picks one of a vertex's `count` arcs, which are in the graph's order.
  class Chooser {
   public:
    virtual ~Chooser() = default;
    [[nodiscard]] virtual std::size_t choose(Index vertex, std::size_t count) const = 0;
  };

  explicit PathFinder(Digraph graph);
  PathFinder(const PathFinder&) = delete;
  PathFinder& operator=(const PathFinder&) = delete;

  [[nodiscard]] const Digraph& graph() const { return graph_; }

  // Each appends the hops, from the source on, and returns the longest latency, or nothing if a source has no path.
  // With no `chooser`, flow splits.
  std::optional<Time> carry(Source source, Index root, const Chooser* chooser, std::vector<Hop>& hops);
  std::optional<Time> gather(std::span<const Source> sources, Index root, std::vector<Hop>& hops);

 private:
  struct Arrival {
    double weight = 0;
    Time latency;
    bool is_queued = false;
  };

  [[nodiscard]] std::size_t whole_search_work() const { return graph_.arc_count() + graph_.vertices(); }
  const PathSearch& kept_search(Index root);
  std::size_t search_between(Index source, Index root);
  void join_searches(PathCost least);
  std::optional<Time> walk(const PathSearch& paths, std::span<const Source> sources, const Chooser* chooser,
                           std::vector<Hop>& hops);

  Digraph graph_;
  PathSearch from_source_;
  PathSearch to_root_;
  std::vector<std::unique_ptr<PathSearch>> kept_;  // by root
  std::size_t kept_work_ = 0;
  std::vector<std::size_t> work_by_root_;  // of searches from both ends

  std::vector<Arrival> arrivals_;
  std::vector<std::pair<PathCost, Index>> front_;
  std::vector<Index> joined_;
  std::vector<Index> choices_;
};

}  // namespace orrery::network
