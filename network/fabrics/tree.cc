// Switches, and fat trees of two or three levels. A switch is a tree with one leaf.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"
#include "core/hash.h"
#include "network/fabrics/kinds.h"

namespace orrery::network {
namespace {

struct TreeSettings {
  Link port;
  std::optional<int> leaf_size;
  double oversubscription = 1;
  std::optional<int> pod_size;
  double core_oversubscription = 1;
  bool rails = false;
  bool rail_only = false;
  bool reduces = false;
};

int ceil_div(int a, int b) { return (a - 1) / b + 1; }

class Tree final : public Fabric {
 public:
  Tree(const TreeSettings& settings, int units, int lanes, Routing routing) : seed_(routing.seed) {
    const int ports = units * lanes;
    leaf_size_ = settings.leaf_size.value_or(ports);
    rails_ = settings.rails ? lanes : 1;
    const int leaves = ceil_div(ports / rails_, leaf_size_) * rails_;
    pod_leaves_ = settings.pod_size ? *settings.pod_size / leaf_size_ : leaves;
    const int pods = ceil_div(leaves, pod_leaves_);
    cables_ = cables(leaf_size_, settings.oversubscription);
    spines_ = routing.ecmp ? cables_ : 1;
    cores_ = routing.ecmp ? cables(pod_leaves_, settings.core_oversubscription) : 1;

    link_rows_[0] = {ports, settings.port};
    link_rows_[1] = {leaves > 1 ? std::int64_t{leaves} * spines_ : 0, settings.port};
    link_rows_[1].link.bandwidth = settings.port.bandwidth * (leaf_size_ / settings.oversubscription / spines_);
    link_rows_[1].link.can_limit = routing.ecmp || settings.oversubscription > 1;
    link_rows_[2] = {pods > 1 ? std::int64_t{pods} * spines_ * cores_ : 0, settings.port};
    link_rows_[2].link.bandwidth =
        link_rows_[1].link.bandwidth * (pod_leaves_ / settings.core_oversubscription / cores_);
    link_rows_[2].link.can_limit = routing.ecmp || settings.core_oversubscription > 1;
    first_vertex_ = {ports, ports + leaves, ports + leaves + pods * spines_};
  }

  [[nodiscard]] std::int64_t link_count() const override {
    return 2 * (link_rows_[0].count + link_rows_[1].count + link_rows_[2].count);
  }
  [[nodiscard]] int switch_count() const override { return first_vertex_[2] + spines_ * cores_ - first_vertex_[0]; }
  [[nodiscard]] Link link(LinkId id) const override { return link_rows_[locate(id).first].link; }

  [[nodiscard]] Ends ends(LinkId id) const override {
    const auto [row, index] = locate(id);
    Ends upward{index, first_vertex_[0] + leaf_of(index)};
    if (row == 1) {
      const int leaf = index / spines_;
      upward = {first_vertex_[0] + leaf, first_vertex_[1] + leaf / pod_leaves_ * spines_ + index % spines_};
    } else if (row == 2) {
      upward = {first_vertex_[1] + index / cores_, first_vertex_[2] + index % (spines_ * cores_)};
    }
    return id % 2 == 0 ? upward : Ends{upward.to, upward.from};
  }

  [[nodiscard]] Time route(int from, int to, Flow flow, Outlet out) const override {
    int links = 2;
    out.add(up(0, from), flow.weight);
    if (const int near = leaf_of(from), far = leaf_of(to); near != far) {
      const std::uint64_t hash =
          spines_ * cores_ == 1 ? 0 : hash_of(seed_ ^ flow.salt, out.first_link, std::int64_t{from} << 32 | to);
      const auto spine = static_cast<int>((hash & 0xffffffffU) * static_cast<unsigned>(spines_) >> 32);
      out.add(up(1, near * spines_ + spine), flow.weight);
      if (near / pod_leaves_ != far / pod_leaves_) {
        const auto core = static_cast<int>((hash >> 32) * static_cast<unsigned>(cores_) >> 32);
        out.add(up(2, (near / pod_leaves_ * spines_ + spine) * cores_ + core), flow.weight);
        out.add(up(2, (far / pod_leaves_ * spines_ + spine) * cores_ + core) + 1, flow.weight);
        links += 2;
      }
      out.add(up(1, far * spines_ + spine) + 1, flow.weight);
      links += 2;
    }
    out.add(up(0, to) + 1, flow.weight);
    return link_rows_[0].link.latency * links;
  }

  [[nodiscard]] Time spread(std::span<const Port> ports, Outlet out) const override {
    if (spines_ * cores_ > 1 && link_rows_[1].count > 0) return Fabric::spread(ports, out);
    int links = 0;
    for (std::size_t row = 0; row < link_rows_.size() && link_rows_[row].count > 0; ++row) {
      const auto set_of = [&](int port) { return row == 0 ? port : leaf_of(port) / (row == 1 ? 1 : pod_leaves_); };
      const auto add = [&](int set, double leaving, double entering) {
        out.add(up(row, set), leaving);
        out.add(up(row, set) + 1, entering);
      };
      if (!crossing_loads(ports, set_of, add)) break;
      links += 2;
    }
    return link_rows_[0].link.latency * links;
  }

  [[nodiscard]] std::vector<Cable> uplink(int leaf, int index) const override {
    if (leaf >= link_rows_[1].count / spines_ || index >= cables_) return {};
    const LinkId link = up(1, leaf * spines_ + index % spines_);
    const double share = 1.0 * spines_ / cables_;
    return {{link, share}, {link + 1, share}};
  }

  // A hash tells ports apart, and so does a pod that is neither some of the rails nor several leaves on each.
  [[nodiscard]] std::optional<FabricSymmetry> symmetry() const override {
    FabricSymmetry symmetry{{{.first_link = up(0, 0)}}};
    if (link_rows_[1].count == 0) return symmetry;
    if (spines_ * cores_ > 1) return std::nullopt;
    const int under_leaves = static_cast<int>(std::min(std::int64_t{rails_} * leaf_size_, link_rows_[0].count));
    symmetry.families.push_back({.first_link = up(1, 0), .block = under_leaves, .rail = {1, rails_}});
    if (link_rows_[2].count == 0) return symmetry;
    if (pod_leaves_ % rails_ == 0) {
      symmetry.families.push_back({.first_link = up(2, 0), .block = pod_leaves_ * leaf_size_});
    } else if (rails_ % pod_leaves_ == 0) {
      const Digit pod{pod_leaves_, rails_ / pod_leaves_};
      symmetry.families.push_back({.first_link = up(2, 0), .block = under_leaves, .rail = pod});
    } else {
      return std::nullopt;
    }
    return symmetry;
  }

 private:
  // The links from one level of the tree to the next. Each upward link is followed by its downward twin.
  struct LinkRow {
    std::int64_t count = 0;
    Link link{};
  };

  // Uplinks are as fast as the links below them, or as near as a whole number of them allows.
  static int cables(int below, double oversubscription) {
    return static_cast<int>(std::ceil(below / oversubscription - 1e-9));
  }

  [[nodiscard]] int leaf_of(int port) const { return port / (rails_ * leaf_size_) * rails_ + port % rails_; }
  [[nodiscard]] LinkId up(std::size_t row, std::int64_t index) const {
    for (std::size_t below = 0; below < row; ++below) index += link_rows_[below].count;
    return static_cast<LinkId>(2 * index);
  }
  [[nodiscard]] std::pair<std::size_t, int> locate(LinkId id) const {
    std::size_t row = 0;
    std::int64_t index = id / 2;
    for (; index >= link_rows_[row].count; ++row) index -= link_rows_[row].count;
    return {row, static_cast<int>(index)};
  }

  std::uint64_t seed_;
  int leaf_size_;
  int rails_;
  int pod_leaves_;
  int cables_;  // a leaf's uplinks
  int spines_;  // in a pod; even spreading makes them one
  int cores_;   // above each spine
  std::array<LinkRow, 3> link_rows_;
  std::array<int, 3> first_vertex_{};  // of the leaves, spines and cores
};

class TreeShape final : public TierShape {
 public:
  explicit TreeShape(bool has_leaves) {
    if (has_leaves) settings_.leaf_size = 32;
  }

  void declare(Fields& fields) override {
    declare_link(fields, settings_.port);
    fields.optional("rail_only", settings_.rail_only,
                    "Each local rank has a network of its own, and traffic changes rail in the tier below.");
    fields.optional("in_network_reduction", settings_.reduces,
                    "The tier's switches can reduce, as with NVLS or SHARP.");
    if (!settings_.leaf_size) return;
    constexpr Range ratio{0.1, 1e4};
    fields.optional("rails", settings_.rails, "A leaf serves the same local rank of many nodes.");
    fields.optional("leaf_size", settings_.leaf_size, "Accelerator ports under a leaf switch.", {1, 4096});
    fields.optional("oversubscription", settings_.oversubscription,
                    "The bandwidth of a leaf's accelerator ports ÷ that of its uplinks.", ratio);
    fields.optional("pod_size", settings_.pod_size, "Accelerator ports in a pod. Giving it adds a third level.",
                    {1, 1 << 20});
    fields.optional("core_oversubscription", settings_.core_oversubscription,
                    "The bandwidth of a pod's leaf uplinks ÷ that of its links to the core.", ratio);
  }

  [[nodiscard]] std::vector<Layer> build(const TierSite& site) const override {
    if (const int leaf = settings_.leaf_size.value_or(1); settings_.pod_size.value_or(leaf) % leaf != 0) {
      throw SettingError(site.key + ".pod_size", fmt::format("must be a multiple of leaf_size, which is {}.", leaf));
    }
    const Level level{.size = site.units(),
                      .bandwidth = settings_.port.bandwidth,
                      .latency = settings_.port.latency * 2,
                      .rails = settings_.rails || settings_.rail_only,
                      .reduces = settings_.reduces};
    const int lanes = settings_.rail_only ? 1 : site.lanes;
    return {{level, settings_.rail_only, std::make_shared<Tree>(settings_, site.units(), lanes, site.routing)}};
  }

 private:
  TreeSettings settings_;
};

}  // namespace

TierKind switch_tier() {
  return {"switch", [] { return std::make_shared<TreeShape>(false); }};
}
TierKind fat_tree_tier() {
  return {"fat_tree", [] { return std::make_shared<TreeShape>(true); }};
}

}  // namespace orrery::network
