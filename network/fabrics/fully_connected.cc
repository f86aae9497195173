#include "network/fabrics/kinds.h"

namespace orrery::network {
namespace {

class FullyConnected final : public Fabric {
 public:
  FullyConnected(int size, Link link) : size_(static_cast<LinkId>(size)), link_(link) {}

  [[nodiscard]] std::int64_t link_count() const override { return std::int64_t{size_} * size_; }
  [[nodiscard]] Link link(LinkId /*id*/) const override { return link_; }
  [[nodiscard]] Ends ends(LinkId id) const override {
    return {static_cast<int>(id / size_), static_cast<int>(id % size_)};
  }

  [[nodiscard]] Time route(int from, int to, Flow flow, Outlet out) const override {
    out.add(static_cast<LinkId>(from) * size_ + static_cast<LinkId>(to), flow.weight);
    return link_.latency;
  }

  [[nodiscard]] Time spread(std::span<const Port> ports, Outlet out) const override {
    if (ports.size() < 2 || out.sink.wants_every_link()) return Fabric::spread(ports, out);
    return route(ports[0].port, ports[1].port, {}, out);
  }

  // A link belongs to two ports, so it serves no set of them.
  [[nodiscard]] std::optional<FabricSymmetry> symmetry() const override {
    return FabricSymmetry{.families = {{.links_per_set = static_cast<int>(size_)}}, .ports_are_alike = false};
  }

 private:
  LinkId size_;
  Link link_;
};

class FullyConnectedShape final : public TierShape {
 public:
  void declare(Fields& fields) override { declare_link(fields, link_); }

  [[nodiscard]] std::vector<Layer> build(const TierSite& site) const override {
    const Level level{.size = site.units(),
                      .wiring = Wiring::full,
                      .bandwidth = link_.bandwidth,
                      .latency = link_.latency,
                      .rails = true};
    return {{level, true, std::make_shared<FullyConnected>(site.units(), link_)}};
  }

 private:
  Link link_;
};

}  // namespace

TierKind fully_connected_tier() {
  return {"fully_connected", [] { return std::make_shared<FullyConnectedShape>(); }};
}

}  // namespace orrery::network
