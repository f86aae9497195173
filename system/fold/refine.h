#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/ids.h"

namespace orrery::system {

// An undirected graph with labelled edges. No edge joins two vertices of one colour. A vertex may stand for many that
// are known to be alike, and an edge then for all the edges between those.
class LabelledGraph {
 public:
  struct End {
    Index vertex;
    int degree = 1;  // how many of the edges meet each thing that the vertex stands for
  };
  struct Arc {
    Index to;
    int degree;  // of that end
    std::uint32_t label;
  };

  // `for_each_edge(add)` calls `add(a, b, label)` with the two ends of every edge. It is called twice.
  template <class ForEachEdge>
  LabelledGraph(std::size_t vertices, ForEachEdge for_each_edge) : first_(vertices + 1) {
    for_each_edge([&](End a, End b, std::uint32_t /*label*/) {
      ++first_[a.vertex];
      ++first_[b.vertex];
    });
    for (std::size_t vertex = 0; vertex < vertices; ++vertex) first_[vertex + 1] += first_[vertex];
    arcs_ = std::make_unique_for_overwrite<Arc[]>(first_.back());
    const auto add_arc = [&](End from, End to, std::uint32_t label) {
      std::size_t& place = first_[from.vertex];
      --place;
      arcs_[place] = {to.vertex, to.degree, label};
    };
    for_each_edge([&](End a, End b, std::uint32_t label) {
      add_arc(a, b, label);
      add_arc(b, a, label);
    });
  }

  [[nodiscard]] std::span<const Arc> arcs(Index vertex) const {
    return {arcs_.get() + first_[vertex], arcs_.get() + first_[vertex + 1]};
  }

 private:
  std::vector<std::size_t> first_;
  std::unique_ptr<Arc[]> arcs_;
};

// Splits the colours as little as possible, so that two vertices of one class have the same multiset of (label,
// neighbour's class). Returns each vertex's class; classes are numbered in order of their first vertex.
// Multisets are compared by a 64-bit hash. It takes O(edges × log vertices), by Hopcroft's smaller-half rule.
std::vector<Index> refine(const LabelledGraph& graph, std::vector<std::uint64_t> colours);

}  // namespace orrery::system
