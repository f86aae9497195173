// A host is a vertex with one cable. No path passes through it, so hosts are left out of the searches, and all those on
// a switch share its routes.

#include "network/shortest_paths.h"

#include <algorithm>
#include <array>

#include "core/hash.h"
#include "network/graph_exchange.h"
#include "network/path_finder.h"

namespace orrery::network {
namespace {

// A path's cost has three fields, the weightiest first.
constexpr PathCost cost_per_accelerator = PathCost{1} << 32;
constexpr PathCost cost_per_link = 1 << 16;
constexpr double cost_of_slowest_link = 255;

class HashedChoice final : public PathFinder::Chooser {
 public:
  HashedChoice(std::uint64_t seed, Ends pair, std::span<const Index> vertex_of_anchor)
      : seed_(seed), pair_(pair), vertex_of_anchor_(vertex_of_anchor) {}

  [[nodiscard]] std::size_t choose(Index anchor, std::size_t count) const override {
    return hash_of(seed_, pair_.from, pair_.to, vertex_of_anchor_[anchor]) % count;
  }

 private:
  std::uint64_t seed_;
  Ends pair_;
  std::span<const Index> vertex_of_anchor_;
};

}  // namespace

struct ShortestPaths::State {
  Routing routing;
  std::vector<Attachment> attachments;  // by vertex
  std::vector<Index> vertex_of_anchor;
  std::vector<Digraph::Arc> arcs;
  std::array<std::optional<PathFinder>, 2> finders;  // on the graph and on its reverse, made when first needed
  std::vector<PathFinder::Hop> hops;

  void attach(int vertices, const std::vector<GraphEdge>& edges) {
    attachments.resize(static_cast<Index>(vertices));
    std::vector<int> degrees(attachments.size());
    for (const GraphEdge& edge : edges) ++degrees[static_cast<Index>(edge.ends.from)];
    for (const GraphEdge& edge : edges) {
      const auto from = static_cast<Index>(edge.ends.from);
      if (degrees[from] == 1 && degrees[static_cast<Index>(edge.ends.to)] > 1) attachments[from].is_host = true;
    }
    for (Index vertex = 0; vertex < attachments.size(); ++vertex) {
      if (attachments[vertex].is_host) continue;
      attachments[vertex].anchor = static_cast<Index>(vertex_of_anchor.size());
      vertex_of_anchor.push_back(vertex);
    }
  }

  PathFinder& finder(bool is_reversed) {
    std::optional<PathFinder>& finder = finders[is_reversed ? 1 : 0];
    if (finder) return *finder;
    std::vector<Digraph::Arc> own = arcs;
    if (is_reversed) {
      for (Digraph::Arc& arc : own) std::swap(arc.from, arc.to);
    }
    return finder.emplace(Digraph(static_cast<Index>(vertex_of_anchor.size()), std::move(own)));
  }
};

ShortestPaths::ShortestPaths(int vertices, int accelerators, const std::vector<GraphEdge>& edges, Routing routing)
    : state_(std::make_unique<State>()) {
  state_->routing = routing;
  state_->attach(vertices, edges);
  Bandwidth slowest = Bandwidth::unlimited();
  for (const GraphEdge& edge : edges) slowest = std::min(slowest, edge.link.bandwidth);
  for (const GraphEdge& edge : edges) {
    Attachment& from = state_->attachments[static_cast<Index>(edge.ends.from)];
    Attachment& to = state_->attachments[static_cast<Index>(edge.ends.to)];
    if (from.is_host) {
      from.anchor = to.anchor;
      from.up = {edge.id, edge.link.latency};
    } else if (to.is_host) {
      to.down = {edge.id, edge.link.latency};
    } else if (edge.ends.from != edge.ends.to) {
      const int at_accelerators = (edge.ends.from < accelerators ? 1 : 0) + (edge.ends.to < accelerators ? 1 : 0);
      const auto slowness =
          static_cast<PathCost>(cost_of_slowest_link * slowest.bytes_per_second / edge.link.bandwidth.bytes_per_second);
      const PathCost cost = at_accelerators * cost_per_accelerator + cost_per_link + slowness;
      state_->arcs.push_back({from.anchor, to.anchor, cost, edge.link.latency, edge.id});
    }
  }
}

ShortestPaths::~ShortestPaths() = default;

std::optional<Time> ShortestPaths::route(int from, int to, Flow flow, Outlet out, bool from_source) const {
  if (from == to) return Time{};
  const Attachment& near = state_->attachments[static_cast<Index>(from)];
  const Attachment& far = state_->attachments[static_cast<Index>(to)];
  const Routing& routing = state_->routing;
  const HashedChoice choice(routing.seed ^ flow.salt, {from, to}, state_->vertex_of_anchor);
  const PathFinder::Source source{from_source ? far.anchor : near.anchor, flow.weight,
                                  near.up.latency + far.down.latency};
  std::vector<PathFinder::Hop>& hops = state_->hops;
  hops.clear();
  const std::optional<Time> latency = state_->finder(from_source)
                                          .carry(source, from_source ? near.anchor : far.anchor,
                                                 routing.ecmp || routing.single_path ? &choice : nullptr, hops);
  if (!latency) return std::nullopt;
  if (from_source) std::ranges::reverse(hops);
  if (near.is_host) out.add(near.up.id, flow.weight);
  for (const PathFinder::Hop& hop : hops) out.add(hop.link, hop.weight);
  if (far.is_host) out.add(far.down.id, flow.weight);
  return latency;
}

std::optional<Time> ShortestPaths::spread(std::span<const Port> ports, Outlet out) const {
  return spread_exchange(state_->attachments, state_->finder(false), ports, out);
}

}  // namespace orrery::network
