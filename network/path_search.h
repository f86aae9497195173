#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace orrery::network {

using PathCost = std::int64_t;
inline constexpr PathCost unreachable = std::numeric_limits<PathCost>::max();

// A directed graph. The arcs that leave a vertex keep the order of the list.
class Digraph {
 public:
  struct Arc {
    Index from;
    Index to;
    PathCost cost;  // positive
    Time latency;
    LinkId link;
  };

  Digraph(Index vertices, std::vector<Arc> arcs);

  [[nodiscard]] Index vertices() const { return vertices_; }
  [[nodiscard]] std::size_t arc_count() const { return arcs_.size(); }
  [[nodiscard]] const Arc& arc(Index index) const { return arcs_[index]; }

  // An arc as seen from one of its ends.
  struct Neighbour {
    Index vertex;
    Index arc;
    PathCost cost;
  };
  enum class Direction : std::uint8_t { along, against };
  [[nodiscard]] std::span<const Neighbour> neighbours(Index vertex, Direction direction) const {
    const Adjacency& side = direction == Direction::along ? leaving_ : entering_;
    return std::span(side.neighbours).subspan(side.first[vertex], side.first[vertex + 1] - side.first[vertex]);
  }

 private:
  struct Adjacency {
    std::vector<Index> first;
    std::vector<Neighbour> neighbours;
  };

  [[nodiscard]] Adjacency adjacency(Index Arc::*near, Index Arc::*far) const;

  Index vertices_;
  std::vector<Arc> arcs_;
  Adjacency leaving_;
  Adjacency entering_;
};

// Dijkstra's search from a root, one vertex at a time. It keeps every arc by which a vertex is reached at its least
// cost. Starting again costs only as much as the last search did.
class PathSearch {
 public:
  PathSearch(const Digraph& graph, Digraph::Direction direction);

  void start(Index root);
  // The cost of the next vertex to settle, or `unreachable` if there is none.
  [[nodiscard]] PathCost frontier();
  // Settles that vertex, and returns its neighbours.
  std::span<const Digraph::Neighbour> settle();

  [[nodiscard]] PathCost cost(Index vertex) const { return labels_[vertex].cost; }
  [[nodiscard]] std::span<const Index> reached() const { return reached_; }
  template <class Visit>
  void for_each_arc(Index vertex, Visit visit) const {
    for (Index entry = labels_[vertex].first_entry; entry != no_index; entry = entries_[entry].next)
      visit(entries_[entry].arc);
  }

  // Gives a vertex a cost that is known by other means, and no arcs yet.
  void set_cost(Index vertex, PathCost cost);
  void add_arc(Index vertex, Index arc);

 private:
  struct Label {
    PathCost cost = unreachable;
    Index first_entry = no_index;
  };
  struct Entry {
    Index arc;
    Index next;
  };

  const Digraph& graph_;
  Digraph::Direction direction_;
  std::vector<Label> labels_;
  std::vector<Entry> entries_;
  std::vector<Index> reached_;
  std::vector<std::pair<PathCost, Index>> heap_;
};

}  // namespace orrery::network
