// From one anchor to another goes all that the first's ports send × all that the second's receive, less the pairs that
// are in one unit. So an exchange needs one search for each anchor, and not one for each pair of ports.
//
// Twins need fewer still. They are anchors with like cables to the same neighbours, as the leaves of a pod are, and the
// routes to them differ only in the last hop. One search serves them all, and each takes its share of that hop.

#include "network/graph_exchange.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace orrery::network {
namespace {

// Of some ports' own cables, the longest, and the longest in any other unit. A pair of ports from two such sets must
// be in different units, and the longest pair is among these.
class LongestCables {
 public:
  void add(int unit, Time latency) {
    const OwnCable cable{unit, latency};
    if (!cables_[0] || latency > cables_[0]->latency) {
      if (cables_[0] && cables_[0]->unit != unit) cables_[1] = cables_[0];
      cables_[0] = cable;
    } else if (unit != cables_[0]->unit && (!cables_[1] || latency > cables_[1]->latency)) {
      cables_[1] = cable;
    }
  }

  // Adds the longest of some others, as a cable of `unit`.
  void add(int unit, const LongestCables& others) {
    if (others.cables_[0]) add(unit, others.cables_[0]->latency);
  }

  // Nothing if there is no pair.
  [[nodiscard]] std::optional<Time> longest_pair(const LongestCables& others) const {
    std::optional<Time> longest;
    for (const std::optional<OwnCable>& one : cables_) {
      for (const std::optional<OwnCable>& other : others.cables_) {
        if (one && other && one->unit != other->unit)
          longest = std::max(longest.value_or(Time{}), one->latency + other->latency);
      }
    }
    return longest;
  }

 private:
  struct OwnCable {
    int unit;
    Time latency;
  };

  std::array<std::optional<OwnCable>, 2> cables_;
};

// The ports of an exchange that share an anchor.
struct AnchoredPorts {
  Index anchor = no_index;
  double sends = 0;
  double receives = 0;
  LongestCables senders;
  LongestCables receivers;
  std::map<int, double> receives_by_unit;
  double kept_in_units = 0;   // of what they send to the root at hand, the weight that stays within a unit
  std::vector<LinkId> links;  // those that leave the anchor and then those that enter, in an order that twins share
  const AnchoredPorts* first_twin = nullptr;
};

using Twins = std::vector<AnchoredPorts*>;

class GraphExchange {
 public:
  GraphExchange(PathFinder& finder, Outlet out) : finder_(finder), out_(out) {}

  void add(const Port& port, const Attachment& attachment) {
    AnchoredPorts& anchored = by_anchor_[attachment.anchor];
    anchored.anchor = attachment.anchor;
    anchored.sends += port.sends;
    anchored.receives += port.receives;
    if (port.sends > 0) anchored.senders.add(port.unit, attachment.up.latency);
    if (port.receives > 0) anchored.receivers.add(port.unit, attachment.down.latency);
    anchored.receives_by_unit[port.unit] += port.receives;
    sends_by_unit_[port.unit][&anchored] += port.sends;
  }

  std::optional<Time> spread() {
    const std::vector<Twins> sets = sets_of_twins();
    check_pairwise_limit(sets.size());
    for (const Twins& twins : sets) {
      if (!spread_to(twins) || !spread_among(twins)) return std::nullopt;
    }
    return longest_;
  }

 private:
  // Where a unit has several anchors, what a source sends is not in proportion to what twins receive, so there are
  // none.
  std::vector<Twins> sets_of_twins() {
    const bool has_twins =
        std::ranges::all_of(sends_by_unit_, [](const auto& unit) { return unit.second.size() == 1; });
    using CableKind = std::tuple<Digraph::Direction, Index, PathCost, Time>;
    std::map<std::vector<CableKind>, std::size_t> known;
    std::vector<Twins> sets;
    for (auto& [anchor, anchored] : by_anchor_) {
      std::vector<std::pair<CableKind, LinkId>> cables;
      for (const Digraph::Direction direction : {Digraph::Direction::along, Digraph::Direction::against}) {
        for (const Digraph::Neighbour& neighbour : finder_.graph().neighbours(anchor, direction)) {
          const Digraph::Arc& arc = finder_.graph().arc(neighbour.arc);
          cables.emplace_back(CableKind{direction, neighbour.vertex, arc.cost, arc.latency}, arc.link);
        }
      }
      std::sort(cables.begin(), cables.end());
      std::vector<CableKind> kinds;
      for (const auto& [kind, link] : cables) {
        kinds.push_back(kind);
        anchored.links.push_back(link);
      }
      const std::size_t set = has_twins ? known.try_emplace(std::move(kinds), sets.size()).first->second : sets.size();
      if (set == sets.size()) sets.emplace_back();
      sets[set].push_back(&anchored);
      anchored.first_twin = sets[set].front();
    }
    return sets;
  }

  // Each of an anchor's links, with its place among them.
  static std::unordered_map<LinkId, std::size_t> places_of(const AnchoredPorts& anchored) {
    std::unordered_map<LinkId, std::size_t> places;
    for (const LinkId link : anchored.links) places.emplace(link, places.size());
    return places;
  }

  // What all other anchors send to the twins.
  bool spread_to(const Twins& twins) {
    const AnchoredPorts& root = *twins.front();
    double receives = 0;
    LongestCables receivers = root.receivers;
    for (const AnchoredPorts* twin : twins) {
      receives += twin->receives;
      if (twin != &root) receivers.add(twin->receives_by_unit.begin()->first, twin->receivers);
    }
    for (const auto& [unit, unit_receives] : root.receives_by_unit) {
      for (const auto& [origin, sends] : sends_by_unit_[unit]) origin->kept_in_units += sends * unit_receives;
    }
    std::vector<PathFinder::Source> sources;
    for (auto& [anchor, origin] : by_anchor_) {
      const double weight = origin.sends * receives - origin.kept_in_units;
      origin.kept_in_units = 0;
      const std::optional<Time> latency = origin.senders.longest_pair(receivers);
      if (latency && origin.first_twin != &root) sources.push_back({anchor, weight, *latency});
    }
    hops_.clear();
    const std::optional<Time> latency = finder_.gather(sources, root.anchor, hops_);
    if (!latency) return false;
    longest_ = std::max(longest_, *latency);

    std::unordered_map<LinkId, std::size_t> places;
    if (twins.size() > 1) places = places_of(root);
    std::vector<double> last_hops(places.size());
    for (const PathFinder::Hop& hop : hops_) {
      if (const auto place = places.find(hop.link); place != places.end()) {
        last_hops[place->second] += hop.weight;
      } else {
        out_.add(hop.link, hop.weight);
      }
    }
    for (std::size_t place = 0; place < last_hops.size(); ++place) {
      if (last_hops[place] == 0) continue;
      for (const AnchoredPorts* twin : twins)
        out_.add(twin->links[place], last_hops[place] * twin->receives / receives);
    }
    return true;
  }

  // What the twins send to each other, which goes up to a neighbour and down again, and what stays under each.
  bool spread_among(const Twins& twins) {
    double sends = 0;
    double receives = 0;
    LongestCables senders;
    LongestCables receivers;
    for (const AnchoredPorts* twin : twins) {
      sends += twin->sends;
      receives += twin->receives;
      senders.add(static_cast<int>(twin->anchor), twin->senders);
      receivers.add(static_cast<int>(twin->anchor), twin->receivers);
      longest_ = std::max(longest_, twin->senders.longest_pair(twin->receivers).value_or(Time{}));
    }
    const std::optional<Time> own_cables = senders.longest_pair(receivers);
    if (!own_cables) return true;
    hops_.clear();
    const std::optional<Time> latency =
        finder_.carry({twins[1]->anchor, 1, *own_cables}, twins[0]->anchor, nullptr, hops_);
    if (!latency) return false;
    longest_ = std::max(longest_, *latency);
    const std::unordered_map<LinkId, std::size_t> ups = places_of(*twins[1]);
    const std::unordered_map<LinkId, std::size_t> downs = places_of(*twins[0]);
    for (const PathFinder::Hop& hop : hops_) {
      const bool is_up = ups.contains(hop.link);
      const std::size_t place = is_up ? ups.at(hop.link) : downs.at(hop.link);
      for (const AnchoredPorts* twin : twins) {
        const double weight =
            is_up ? twin->sends * (receives - twin->receives) : twin->receives * (sends - twin->sends);
        out_.add(twin->links[place], hop.weight * weight);
      }
    }
    return true;
  }

  PathFinder& finder_;
  Outlet out_;
  std::map<Index, AnchoredPorts> by_anchor_;
  std::map<int, std::map<AnchoredPorts*, double>> sends_by_unit_;
  std::vector<PathFinder::Hop> hops_;
  Time longest_;
};

}  // namespace

std::optional<Time> spread_exchange(std::span<const Attachment> attachments, PathFinder& finder,
                                    std::span<const Port> ports, Outlet out) {
  crossing_loads(ports, std::identity{}, [&](int port, double leaving, double entering) {
    const Attachment& attachment = attachments[static_cast<Index>(port)];
    if (!attachment.is_host) return;
    out.add(attachment.up.id, leaving);
    out.add(attachment.down.id, entering);
  });
  GraphExchange exchange(finder, out);
  for (const Port& port : ports) exchange.add(port, attachments[static_cast<Index>(port.port)]);
  return exchange.spread();
}

}  // namespace orrery::network
