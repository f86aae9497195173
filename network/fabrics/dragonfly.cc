// The dragonfly of Kim, Dally, Scott and Abts (ISCA 2008), with minimal routing: at most one local link, one global
// link, and one more local link.

#include <algorithm>

#include "core/hash.h"
#include "network/fabrics/kinds.h"

namespace orrery::network {
namespace {

struct DragonflySettings {
  Link port;
  int router_size = 16;
  int group_size = 32;
  int global_links = 16;
};

// Links are numbered: ports (up, then down), local links by (router, peer in its group), global links by (group, peer
// group, gateway).
class Dragonfly final : public Fabric {
 public:
  Dragonfly(const DragonflySettings& settings, int units, int lanes, Routing routing)
      : settings_(settings),
        routing_(routing),
        ports_(units * lanes),
        whole_units_(settings.router_size % lanes == 0),
        groups_((ports_ - 1) / (settings.router_size * settings.group_size) + 1),
        global_(settings.port) {
    // A group's global links are shared out among the other groups, and each share among as many routers as it fills.
    const double per_pair = 1.0 * settings.group_size * settings.global_links / std::max(groups_ - 1, 1);
    gateways_ = std::clamp(static_cast<int>(per_pair), 1, settings.group_size);
    global_.bandwidth = settings.port.bandwidth * (per_pair / gateways_);
  }

  [[nodiscard]] std::int64_t link_count() const override {
    return first_global() + std::int64_t{groups_} * groups_ * gateways_;
  }
  [[nodiscard]] int switch_count() const override { return groups_ * settings_.group_size; }
  [[nodiscard]] Link link(LinkId id) const override { return id < first_global() ? settings_.port : global_; }

  [[nodiscard]] Ends ends(LinkId id) const override {
    const int size = settings_.group_size;
    if (id < first_local()) {
      const auto port = static_cast<int>(id / 2);
      return id % 2 == 0 ? Ends{port, ports_ + router_of(port)} : Ends{ports_ + router_of(port), port};
    }
    if (id < first_global()) {
      const auto index = static_cast<int>(id - first_local());
      return {ports_ + index / size, ports_ + index / size / size * size + index % size};
    }
    const auto index = static_cast<int>(id - first_global());
    const int from = index / gateways_ / groups_;
    const int to = index / gateways_ % groups_;
    return {ports_ + gateway(from, to, index % gateways_), ports_ + gateway(to, from, index % gateways_)};
  }

  [[nodiscard]] Time route(int from, int to, Flow flow, Outlet out) const override {
    out.add(static_cast<LinkId>(2 * from), flow.weight);
    const std::uint64_t hash = hash_of(routing_.seed ^ flow.salt, out.first_link, from, to);
    const int links = between_routers(router_of(from), router_of(to), flow.weight, hash, out);
    out.add(static_cast<LinkId>(2 * to + 1), flow.weight);
    return settings_.port.latency * (links + 2);
  }

  [[nodiscard]] Time spread(std::span<const Port> ports, Outlet out) const override {
    if (picks_one() || !whole_units_) return Fabric::spread(ports, out);
    const auto add = [&](int port, double leaving, double entering) {
      out.add(static_cast<LinkId>(2 * port), leaving);
      out.add(static_cast<LinkId>(2 * port + 1), entering);
    };
    if (!crossing_loads(ports, std::identity{}, add)) return {};
    std::vector<Port> routers;
    for (const Port& port : ports) {
      if (routers.empty() || routers.back().port != router_of(port.port))
        routers.push_back({router_of(port.port), 0, 0, 0});
      routers.back().sends += port.sends;
      routers.back().receives += port.receives;
    }
    check_pairwise_limit(routers.size());
    int links = 0;
    for (const Port& from : routers) {
      for (const Port& to : routers) {
        const double weight = from.sends * to.receives;
        if (weight > 0) links = std::max(links, between_routers(from.port, to.port, weight, 0, out));
      }
    }
    return settings_.port.latency * (links + 2);
  }

 private:
  [[nodiscard]] bool picks_one() const { return routing_.ecmp || routing_.single_path; }
  [[nodiscard]] int router_of(int port) const { return port / settings_.router_size; }
  [[nodiscard]] std::int64_t first_local() const { return 2 * std::int64_t{ports_}; }
  [[nodiscard]] std::int64_t first_global() const {
    return first_local() + std::int64_t{switch_count()} * settings_.group_size;
  }
  [[nodiscard]] int gateway(int group, int peer, int which) const {
    const int distance = (peer - group - 1 + groups_) % groups_;
    return group * settings_.group_size + (distance * gateways_ + which) % settings_.group_size;
  }

  // Each returns the most links crossed.
  [[nodiscard]] int within_group(int from, int to, double weight, Outlet out) const {
    if (from == to) return 0;
    out.add(static_cast<LinkId>(first_local() + std::int64_t{from} * settings_.group_size + to % settings_.group_size),
            weight);
    return 1;
  }
  [[nodiscard]] int between_routers(int from, int to, double weight, std::uint64_t hash, Outlet out) const {
    const int near = from / settings_.group_size;
    const int far = to / settings_.group_size;
    if (near == far) return within_group(from, to, weight, out);
    const int first = picks_one() ? static_cast<int>(hash % static_cast<unsigned>(gateways_)) : 0;
    const int count = picks_one() ? 1 : gateways_;
    int most = 0;
    for (int which = first; which < first + count; ++which) {
      const int before = within_group(from, gateway(near, far, which), weight / count, out);
      out.add(static_cast<LinkId>(first_global() + (std::int64_t{near} * groups_ + far) * gateways_ + which),
              weight / count);
      most = std::max(most, before + 1 + within_group(gateway(far, near, which), to, weight / count, out));
    }
    return most;
  }

  DragonflySettings settings_;
  Routing routing_;
  int ports_;
  bool whole_units_;  // no unit of the tier below spans two routers
  int groups_;
  int gateways_;  // routers of a group that link to one other group
  Link global_;
};

class DragonflyShape final : public TierShape {
 public:
  void declare(Fields& fields) override {
    declare_link(fields, settings_.port);
    fields.optional("router_size", settings_.router_size, "Accelerator ports on each of a dragonfly's routers.",
                    {1, 1024});
    fields.optional("group_size", settings_.group_size,
                    "Routers in each of a dragonfly's groups, each linked to all the others.", {1, 1024});
    fields.optional("global_links", settings_.global_links, "Links from each router to other groups.", {1, 1024});
  }

  [[nodiscard]] std::vector<Layer> build(const TierSite& site) const override {
    const Level level{
        .size = site.units(), .bandwidth = settings_.port.bandwidth, .latency = settings_.port.latency * 2};
    return {{level, false, std::make_shared<Dragonfly>(settings_, site.units(), site.lanes, site.routing)}};
  }

 private:
  DragonflySettings settings_;
};

}  // namespace

TierKind dragonfly_tier() {
  return {"dragonfly", [] { return std::make_shared<DragonflyShape>(); }};
}

}  // namespace orrery::network
