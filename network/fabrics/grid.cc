// Rings, tori and meshes. Each axis is a ring or a line, and messages take the axes in order.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "network/fabrics/kinds.h"

namespace orrery::network {
namespace {

// Link 2i goes from port i to the next, and link 2i + 1 from i to the one before. A message takes the shorter way
// round a ring, and goes forward at a tie.
class Axis final : public Fabric {
 public:
  Axis(int size, bool wraps, Link link) : size_(size), wraps_(wraps && size > 2), link_(link) {}

  [[nodiscard]] std::int64_t link_count() const override { return 2 * std::int64_t{size_}; }
  [[nodiscard]] Link link(LinkId /*id*/) const override { return link_; }
  [[nodiscard]] Ends ends(LinkId id) const override {
    const auto from = static_cast<int>(id / 2);
    const int to = from + (id % 2 == 0 ? 1 : -1);
    return {from, wraps_ ? (to + size_) % size_ : std::clamp(to, 0, size_ - 1)};
  }

  [[nodiscard]] Time route(int from, int to, Flow flow, Outlet out) const override {
    const int ahead = (to - from + size_) % size_;
    const bool forward = wraps_ ? ahead <= size_ / 2 : to > from;
    const int hops = forward ? ahead : size_ - ahead;
    const int listed = out.sink.wants_every_link() ? hops : 1;
    for (int hop = 0; hop < listed; ++hop) {
      out.add(link_from((from + (forward ? hop : size_ - hop)) % size_, forward), flow.weight);
    }
    return link_.latency * hops;
  }

  [[nodiscard]] Time spread(std::span<const Port> ports, Outlet out) const override {
    return link_.latency * std::max(spread_one_way(ports, true, out), spread_one_way(ports, false, out));
  }

  [[nodiscard]] std::optional<FabricSymmetry> symmetry() const override {
    return FabricSymmetry{.families = {{.links_per_set = 2}}, .ports_are_alike = false};
  }

 private:
  static LinkId link_from(int port, bool forward) { return static_cast<LinkId>(2 * port + (forward ? 0 : 1)); }

  // Unrolls a ring into a line of twice its length, on which each sender reaches `reach` places ahead. A link carries
  // what has set out up to its start, less what has arrived. Returns the most hops.
  [[nodiscard]] int spread_one_way(std::span<const Port> ports, bool forward, Outlet out) const {
    const auto size = static_cast<std::size_t>(size_);
    const std::size_t reach = wraps_ ? (forward ? size : size - 1) / 2 : size - 1;
    const auto mirrored = [&](std::size_t place) { return forward ? place : size - 1 - place; };
    std::vector<double> sends(2 * size);
    std::vector<double> receives(2 * size);
    for (const Port& port : ports) {
      const std::size_t place = mirrored(static_cast<std::size_t>(port.port));
      sends[place] = port.sends;
      receives[place] = port.receives;
      if (wraps_) receives[place + size] = port.receives;
    }
    std::vector<double> sent_before(2 * size + 1);
    std::vector<double> received_before(2 * size + 1);
    std::vector<std::size_t> last_receiver(2 * size + 1);
    for (std::size_t i = 0; i < 2 * size; ++i) {
      sent_before[i + 1] = sent_before[i] + sends[i];
      received_before[i + 1] = received_before[i] + receives[i];
      last_receiver[i + 1] = receives[i] > 0 ? i : last_receiver[i];
    }
    const double noise = 1e-12 * sent_before.back() * received_before.back();
    double load = 0;
    std::size_t hops = 0;
    for (std::size_t i = 0; i < 2 * size; ++i) {
      load -= receives[i] * (sent_before[i] - sent_before[i - std::min(i, reach)]);
      if (sends[i] > 0) {
        load += sends[i] * (received_before[i + reach + 1] - received_before[i + 1]);
        hops = std::max(hops, std::max(last_receiver[i + reach + 1], i) - i);
      }
      if (load > noise) out.add(link_from(static_cast<int>(mirrored(i % size)), forward), load);
    }
    return static_cast<int>(hops);
  }

  int size_;
  bool wraps_;
  Link link_;
};

// The most nearly equal axes whose product is `size`, shortest first.
std::vector<int> balanced_axes(int size, int axes) {
  std::vector<int> shape;
  for (; axes > 1; --axes) {
    auto axis = static_cast<int>(std::pow(size, 1.0 / axes) + 1e-6);
    while (size % axis != 0) --axis;
    shape.push_back(axis);
    size /= axis;
  }
  shape.push_back(size);
  std::ranges::sort(shape);
  return shape;
}

class GridShape final : public TierShape {
 public:
  GridShape(bool wraps, int axes) : wraps_(wraps), axes_(axes) {}

  void declare(Fields& fields) override {
    declare_link(fields, link_);
    if (axes_ == 1) return;
    fields.optional("axes", axes_,
                    "How many axes the grid has, if `shape` is left out. They are made as equal as the size allows.",
                    {1, 6});
    fields.optional("shape", shape_, "The length of each of the grid's axes, the fastest-varying first.",
                    {1, max_accelerators});
  }

  [[nodiscard]] bool gives_size() const override { return shape_.has_value(); }

  [[nodiscard]] std::vector<Layer> build(const TierSite& site) const override {
    const std::vector<int> shape = shape_.value_or(balanced_axes(site.units(), axes_));
    double product = 1;
    for (const int length : shape) product *= length;
    if (shape.empty() || shape.size() > 6) throw SettingError(site.key + ".shape", "must have 1 to 6 axes.");
    if (site.size && product != *site.size) {
      throw SettingError(site.key + ".shape",
                         fmt::format("holds {}, but size is {}. Leave one of them out.", product, *site.size));
    }
    std::vector<Layer> layers;
    for (const int length : shape) layers.push_back(grid_axis(length, wraps_, link_));
    return layers;
  }

 private:
  bool wraps_;
  int axes_;
  std::optional<std::vector<int>> shape_;
  Link link_;
};

}  // namespace

Layer grid_axis(int length, bool wraps, Link link) {
  const Level level{.size = length,
                    .wiring = wraps ? Wiring::ring : Wiring::line,
                    .bandwidth = link.bandwidth,
                    .latency = link.latency,
                    .rails = true};
  return {level, true, std::make_shared<Axis>(length, wraps, link)};
}

TierKind ring_tier() {
  return {"ring", [] { return std::make_shared<GridShape>(true, 1); }};
}
TierKind torus_tier() {
  return {"torus", [] { return std::make_shared<GridShape>(true, 2); }};
}
TierKind mesh_tier() {
  return {"mesh", [] { return std::make_shared<GridShape>(false, 2); }};
}

}  // namespace orrery::network
