#include "network/faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <unordered_set>

#include "core/error.h"
#include "core/text.h"
#include "network/shortest_paths.h"

namespace orrery::network {
namespace {

using Capacities = std::unordered_map<LinkId, double>;

int tier_of(const Fault& fault, const Topology& topology, const std::string& key) {
  const std::vector<std::string>& names = topology.tier_names();
  if (!fault.tier) return static_cast<int>(names.size()) - 1;
  const auto match = std::ranges::find(names, *fault.tier);
  if (match == names.end()) {
    throw SettingError(key + ".tier",
                       fmt::format("is {}, but the tiers are {}.", in_quotes(*fault.tier), alternatives(names)));
  }
  return static_cast<int>(match - names.begin());
}

std::vector<Cable> cables_of(const Fault& fault, const TieredTopology& topology, const std::string& key) {
  if ((fault.accelerator ? 1 : 0) + (fault.between ? 1 : 0) + (fault.leaf ? 1 : 0) != 1) {
    throw SettingError(key, "needs exactly one of accelerator, between and leaf.");
  }
  if (fault.between && fault.between->size() != 2) throw SettingError(key + ".between", "must list two ends.");
  if (topology.link_count() == 0 || fault.accelerator.value_or(0) >= topology.accelerators()) return {};
  const int tier = tier_of(fault, topology, key);
  if (fault.leaf) return topology.uplink(tier, *fault.leaf, fault.uplink);
  const int near =
      fault.between ? std::ranges::min(*fault.between) : topology.port_vertex(tier, fault.accelerator.value_or(0));
  std::vector<Cable> cables;
  for (const LinkId id : topology.links_at(near)) {
    const auto [from, to] = topology.ends(id);
    if (fault.between && from + to - near != std::ranges::max(*fault.between)) continue;
    if (topology.link(id).tier == tier || (fault.between && !fault.tier)) cables.push_back({id, 1});
  }
  return cables;
}

std::string advice(const Fault& fault, const TieredTopology& topology, const std::string& key) {
  if (topology.link_count() == 0) return "It has none.";
  if (fault.between) return "No cable joins those two directly. Name a port with accelerator instead.";
  const int tier = tier_of(fault, topology, key);
  const std::string& name = topology.tier_names()[static_cast<Index>(tier)];
  if (fault.accelerator.value_or(0) >= topology.accelerators())
    return fmt::format("Accelerators go from 0 to {}.", topology.accelerators() - 1);
  if (fault.accelerator) return fmt::format("The job is too small to use tier {}. Name another with tier.", name);
  if (topology.uplink(tier, 0, 0).empty()) return fmt::format("Tier {} is not a fat tree with several leaves.", name);
  int uplinks = 1;
  while (!topology.uplink(tier, 0, uplinks).empty()) ++uplinks;
  if (fault.uplink >= uplinks) return fmt::format("A leaf's uplinks go from 0 to {}.", uplinks - 1);
  return fmt::format("Tier {} has fewer leaves than that. They count from 0.", name);
}

// Holds loads back until it is known whether they touch a dead link.
class Trial final : public LoadSink {
 public:
  explicit Trial(const std::unordered_set<LinkId>& dead) : dead_(dead) {}

  void add(LinkId link, double weight) override {
    clean_ = clean_ && !dead_.contains(link);
    if (clean_) loads_.emplace_back(link, weight);
  }
  // Passes the loads on if they are clean.
  bool commit(LoadSink& sink) const {
    if (!clean_) return false;
    for (const auto& [link, weight] : loads_) sink.add(link, weight);
    return true;
  }

 private:
  const std::unordered_set<LinkId>& dead_;
  std::vector<std::pair<LinkId, double>> loads_;
  bool clean_ = true;
};

// With faults, no link stands for another.
class EveryLink final : public LoadSink {
 public:
  explicit EveryLink(LoadSink& sink) : sink_(sink) {}
  void add(LinkId link, double weight) override { sink_.add(link, weight); }

 private:
  LoadSink& sink_;
};

class FaultyTopology final : public Topology {
 public:
  FaultyTopology(std::unique_ptr<TieredTopology> healthy, Capacities capacities, Routing routing)
      : healthy_(std::move(healthy)), capacities_(std::move(capacities)), retries_(routing.ecmp ? 16 : 1) {
    for (const auto& [id, capacity] : capacities_) {
      if (capacity > 0) continue;
      dead_.insert(id);
      wounded_.insert(ends(id).from);
    }
    if (dead_.empty()) {
      state_exceptions();
      return;
    }
    std::vector<GraphEdge> edges;
    for (LinkId id = 0; id < link_count(); ++id) {
      if (const Ends both = ends(id); both.from != both.to && !dead_.contains(id))
        edges.push_back({both, id, healthy_->link(id)});
    }
    detours_.emplace(vertices(), accelerators(), edges, routing);
  }

  [[nodiscard]] int accelerators() const override { return healthy_->accelerators(); }
  [[nodiscard]] int vertices() const override { return healthy_->vertices(); }
  [[nodiscard]] LinkId link_count() const override { return healthy_->link_count(); }
  [[nodiscard]] Ends ends(LinkId id) const override { return healthy_->ends(id); }
  [[nodiscard]] const std::vector<Level>& levels() const override { return healthy_->levels(); }
  [[nodiscard]] const std::vector<std::string>& tier_names() const override { return healthy_->tier_names(); }
  [[nodiscard]] Capacity capacity(std::span<const NodeId> members, int level, Dimension dimension) const override {
    return healthy_->capacity(members, level, dimension);
  }

  [[nodiscard]] const Symmetry* symmetry() const override { return symmetry_ ? &*symmetry_ : nullptr; }

  [[nodiscard]] Link link(LinkId id) const override {
    Link link = healthy_->link(id);
    if (const auto fault = capacities_.find(id); fault != capacities_.end()) {
      link.bandwidth = link.bandwidth * fault->second;
      link.can_limit = true;
    }
    return link;
  }

  // ECMP hashes again, as a switch does when a member of its group is down. Failing that, take a shortest path.
  Time route(NodeId from, NodeId to, Flow flow, LoadSink& loads) const override {
    EveryLink every(loads);
    if (!detours_) return healthy_->route(from, to, flow, every);
    for (std::uint64_t attempt = 0; attempt < retries_; ++attempt) {
      Trial trial(dead_);
      const Time latency = healthy_->route(from, to, {flow.weight, flow.salt + attempt}, trial);
      if (trial.commit(loads)) return latency;
    }
    if (const auto latency = detours_->route(from, to, flow, {loads, 0}, wounded_.contains(from))) return *latency;
    throw SettingError("network.faults", fmt::format("cut accelerator {} off from accelerator {}.", from, to));
  }

  // Members next to a dead link are routed pair by pair. So are all the others, if their exchange needs one too.
  Time spread(std::span<const Endpoint> members, LoadSink& loads) const override {
    EveryLink every(loads);
    if (!detours_) return healthy_->spread(members, every);
    std::vector<Endpoint> sound;
    std::vector<Endpoint> paired;
    std::ranges::partition_copy(members, std::back_inserter(paired), std::back_inserter(sound),
                                [&](const Endpoint& member) { return wounded_.contains(member.node); });
    Trial trial(dead_);
    Time longest = healthy_->spread(sound, trial);
    if (!trial.commit(loads)) {
      check_pairwise_limit(members.size());
      paired.assign(members.begin(), members.end());
      sound.clear();
    }
    const auto send = [&](const Endpoint& from, const Endpoint& to) {
      const double weight = from.sends * to.receives;
      if (weight > 0) longest = std::max(longest, route(from.node, to.node, {weight}, loads));
    };
    for (const Endpoint& member : paired) {
      for (const Endpoint& other : members) send(other, member);
      for (const Endpoint& other : sound) send(member, other);
    }
    return longest;
  }

 private:
  // A degraded link changes no route.
  void state_exceptions() {
    if (healthy_->symmetry() == nullptr) return;
    symmetry_ = *healthy_->symmetry();
    for (const auto& [id, capacity] : capacities_) symmetry_->add_exception(id);
  }

  std::unique_ptr<TieredTopology> healthy_;
  std::optional<Symmetry> symmetry_;
  Capacities capacities_;
  std::uint64_t retries_;
  std::unordered_set<LinkId> dead_;
  std::unordered_set<int> wounded_;  // vertices next to a dead link
  std::optional<ShortestPaths> detours_;
};

}  // namespace

void declare(Fields& fields, Fault& fault) {
  fields.optional("tier", fault.tier, "The name of the tier that has the fault. Left out, it is the outermost.");
  fields.optional("accelerator", fault.accelerator, "The accelerator whose links in the tier all have the fault.");
  fields.optional("between", fault.between,
                  "The two ends of the link that has the fault: accelerators, or vertices of a graph.");
  fields.optional("leaf", fault.leaf, "The leaf switch of a fat tree whose uplink has the fault.");
  fields.optional("uplink", fault.uplink, "Which of the leaf's uplinks has the fault, counting from 0.");
  fields.required("capacity", fault.capacity,
                  "The share of the faulty link's bandwidth that is left. 0 is a dead link.", fraction);
}

std::unique_ptr<Topology> with_faults(std::unique_ptr<TieredTopology> healthy, const std::vector<Fault>& faults,
                                      Routing routing) {
  if (faults.empty()) return healthy;
  Capacities capacities;
  for (std::size_t i = 0; i < faults.size(); ++i) {
    const std::string key = fmt::format("network.faults.{}", i);
    const std::vector<Cable> cables = cables_of(faults[i], *healthy, key);
    if (cables.empty()) throw SettingError(key, "names no link of this network. " + advice(faults[i], *healthy, key));
    for (const auto& [link, share] : cables) {
      double& left = capacities.try_emplace(link, 1).first->second;
      left = share == 1 ? left * faults[i].capacity : left - share * (1 - faults[i].capacity);
      if (left < 1e-9) left = 0;
    }
  }
  return std::make_unique<FaultyTopology>(std::move(healthy), std::move(capacities), routing);
}

}  // namespace orrery::network
