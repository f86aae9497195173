#include "workload/traces/chakra/dependencies.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>
#include <numeric>

#include "core/error.h"

namespace orrery::workload::chakra {
namespace {

bool runs_forward(const std::vector<Edge>& edges) {
  return std::ranges::all_of(edges, [](const Edge& edge) { return edge.first < edge.second; });
}

std::vector<Index> components(std::size_t count, const std::vector<Edge>& edges) {
  using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                                   boost::no_property, Index, Index>;
  const Graph graph(boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), static_cast<Index>(count));
  std::vector<Index> component(count);
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): misreads Boost's reference counts
  boost::strong_components(graph,
                           boost::make_iterator_property_map(component.begin(), get(boost::vertex_index, graph)));
  return component;
}

void refuse_cycle(const std::vector<Node>& nodes, const Dependencies& graph) {
  const std::vector<Index> component = components(nodes.size(), graph.edges);
  std::vector<Index> parent(nodes.size(), no_index);
  Index node = no_index;
  for (const auto& [from, to] : graph.edges) {
    if (component[from] != component[to]) continue;
    parent[to] = from;
    node = to;
  }
  if (node == no_index) return;
  for (std::size_t i = 0; i < nodes.size(); ++i) node = parent[node];  // now it is on a cycle
  constexpr int most_shown = 12;
  std::string cycle = nodes[graph.nodes[node]].label();
  Index next = node;
  for (int shown = 0; shown == 0 || next != node; ++shown) {
    next = parent[next];
    if (shown < most_shown || next == node) cycle += ", which needs " + nodes[graph.nodes[next]].label();
    if (shown == most_shown && next != node) cycle += ", and so on to a node";
  }
  throw InputError("data dependencies form a cycle: " + cycle + ".");
}

}  // namespace

Dependencies find_dependencies(const std::vector<Node>& nodes) {
  Dependencies graph;
  graph.nodes.resize(nodes.size());
  std::iota(graph.nodes.begin(), graph.nodes.end(), 0);
  const auto id_at = [&](Index place) { return nodes[place].work.id; };
  if (!std::ranges::is_sorted(graph.nodes, {}, id_at)) std::ranges::stable_sort(graph.nodes, {}, id_at);
  std::vector<std::uint64_t> ids(nodes.size());
  std::ranges::transform(graph.nodes, ids.begin(), id_at);
  if (const auto twice = std::ranges::adjacent_find(ids); twice != ids.end()) {
    throw InputError(fmt::format("two nodes have the id {}.", *twice));
  }
  const auto number_of = [&](std::uint64_t id) {
    if (const std::uint64_t guess = id - ids.front(); guess < ids.size() && ids[guess] == id) return Index(guess);
    const auto match = std::ranges::lower_bound(ids, id);
    return match != ids.end() && *match == id ? static_cast<Index>(match - ids.begin()) : no_index;
  };

  std::vector<Edge> control;
  for (Index child = 0; child < nodes.size(); ++child) {
    const Node& node = nodes[graph.nodes[child]];
    for (const std::uint64_t id : node.work.data_parents) {
      const Index parent = number_of(id);
      if (parent == no_index) {
        throw InputError(
            fmt::format("{} needs the data of node {}, which is not in the file. Is it cut short?", node.label(), id));
      }
      graph.edges.emplace_back(parent, child);
    }
    for (const std::uint64_t id : node.work.control_parents) {
      const Index parent = number_of(id);
      if (parent == no_index) {
        ++graph.dropped;
      } else {
        control.emplace_back(parent, child);
      }
    }
  }
  if (!runs_forward(graph.edges)) refuse_cycle(nodes, graph);
  if (!control.empty() && !(runs_forward(graph.edges) && runs_forward(control))) {
    std::vector<Edge> all = graph.edges;
    all.insert(all.end(), control.begin(), control.end());
    const std::vector<Index> component = components(nodes.size(), all);
    graph.dropped += std::erase_if(control, [&](Edge edge) { return component[edge.first] == component[edge.second]; });
  }
  graph.edges.insert(graph.edges.end(), control.begin(), control.end());
  return graph;
}

}  // namespace orrery::workload::chakra
