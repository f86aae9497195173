#include "network/path_search.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace orrery::network {

Digraph::Digraph(Index vertices, std::vector<Arc> arcs)
    : vertices_(vertices),
      arcs_(std::move(arcs)),
      leaving_(adjacency(&Arc::from, &Arc::to)),
      entering_(adjacency(&Arc::to, &Arc::from)) {}

Digraph::Adjacency Digraph::adjacency(Index Arc::*near, Index Arc::*far) const {
  Adjacency side{std::vector<Index>(vertices_ + 1), std::vector<Neighbour>(arcs_.size())};
  for (const Arc& one : arcs_) ++side.first[one.*near + 1];
  std::partial_sum(side.first.begin(), side.first.end(), side.first.begin());
  std::vector<Index> next = side.first;
  for (Index index = 0; index < arcs_.size(); ++index) {
    const Arc& one = arcs_[index];
    side.neighbours[next[one.*near]] = {one.*far, index, one.cost};
    ++next[one.*near];
  }
  return side;
}

PathSearch::PathSearch(const Digraph& graph, Digraph::Direction direction)
    : graph_(graph), direction_(direction), labels_(graph.vertices()) {}

void PathSearch::start(Index root) {
  for (const Index vertex : reached_) labels_[vertex] = {};
  reached_.clear();
  entries_.clear();
  set_cost(root, 0);
  heap_.assign(1, {0, root});
}

PathCost PathSearch::frontier() {
  while (!heap_.empty() && heap_.front().first != cost(heap_.front().second)) {
    std::pop_heap(heap_.begin(), heap_.end(), std::greater{});
    heap_.pop_back();
  }
  return heap_.empty() ? unreachable : heap_.front().first;
}

std::span<const Digraph::Neighbour> PathSearch::settle() {
  const auto [here, vertex] = heap_.front();
  std::pop_heap(heap_.begin(), heap_.end(), std::greater{});
  heap_.pop_back();
  const std::span<const Digraph::Neighbour> neighbours = graph_.neighbours(vertex, direction_);
  for (const Digraph::Neighbour& neighbour : neighbours) {
    const PathCost there = here + neighbour.cost;
    if (there > cost(neighbour.vertex)) continue;
    if (there < cost(neighbour.vertex)) {
      set_cost(neighbour.vertex, there);
      heap_.emplace_back(there, neighbour.vertex);
      std::push_heap(heap_.begin(), heap_.end(), std::greater{});
    }
    add_arc(neighbour.vertex, neighbour.arc);
  }
  return neighbours;
}

void PathSearch::set_cost(Index vertex, PathCost cost) {
  if (labels_[vertex].cost == unreachable) reached_.push_back(vertex);
  labels_[vertex] = {cost, no_index};
}

void PathSearch::add_arc(Index vertex, Index arc) {
  entries_.push_back({arc, labels_[vertex].first_entry});
  labels_[vertex].first_entry = static_cast<Index>(entries_.size() - 1);
}

}  // namespace orrery::network
