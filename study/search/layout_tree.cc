#include "study/search/layout_tree.h"

#include <algorithm>
#include <numeric>

#include "study/search/designs.h"

namespace orrery::study {
namespace {

constexpr const char* order_key = "system.placement.order";

}  // namespace

LayoutTree::LayoutTree(Value document, bool varies, const Registry& registry)
    : document_(std::move(document)),
      scenario_(read_scenario(document_, registry)),
      network_(build_network(scenario_)),
      cluster_(cluster_of({scenario_.accelerators, scenario_.system, network_})),
      prices_(scenario_.accelerators, scenario_.system, network_),
      outliner_(scenario_.workload->outliner(cluster_, prices_)),
      levels_(scenario_.workload->choices(cluster_)) {
  for (workload::Choice& level : levels_) {
    if (!varies || !is_open(document_, level.key)) level.values.clear();
  }
  if (outliner_) add_order_level(varies && is_open(document_, order_key) && !scenario_.system.placement.accelerators);
  layouts_below_.assign(levels_.size() + 1, 1);
  for (std::size_t level = levels_.size(); level > 0; --level) {
    layouts_below_[level - 1] = layouts_below_[level] * std::max<std::size_t>(1, levels_[level - 1].values.size());
  }
}

// The job's own order comes first.
void LayoutTree::add_order_level(bool varies) {
  workload::Choice level{order_key, {}};
  if (varies) {
    const std::vector<std::string> names = outliner_->axis_names();
    std::vector<std::size_t> places(names.size());
    std::iota(places.begin(), places.end(), 0);
    do {
      std::vector<std::string>& order = orders_.emplace_back();
      for (const std::size_t place : places) order.push_back(names[place]);
      level.values.push_back(encode(order));
    } while (std::next_permutation(places.begin(), places.end()));
  }
  levels_.push_back(std::move(level));
}

workload::Picks LayoutTree::picks(std::uint64_t leaf, std::size_t depth) {
  picks_.clear();
  for (std::size_t level = 0; level < std::min(depth, levels() - 1); ++level) {
    picks_.push_back(levels_[level].values.empty() ? workload::as_given : static_cast<int>(digit(leaf, level)));
  }
  return picks_;
}

Placements& LayoutTree::placements(std::uint64_t leaf) {
  const std::size_t depth = outliner_->picks_before_network();
  const std::uint64_t branch = leaf - leaf % layouts_below_[depth];
  if (latest_ != nullptr && branch == latest_branch_) return *latest_;
  const std::vector<workload::RankAxis> axes = outliner_->axes(picks(leaf, depth));
  std::vector<int> sizes;
  for (const workload::RankAxis& axis : axes) sizes.push_back(axis.size);
  latest_ = &placements_.try_emplace(std::move(sizes), prices_, axes, orders_).first->second;
  latest_branch_ = branch;
  return *latest_;
}

std::optional<workload::Bounds> LayoutTree::bounds(std::uint64_t first, std::size_t depth) {
  if (!outliner_) return workload::Bounds{};
  if (depth <= outliner_->picks_before_network()) return outliner_->bounds(picks(first, depth), nullptr);
  Placements& all = placements(first);
  workload::NetworkPrices* network = depth < levels() ? &all.best() : all.in_order(order_of(first));
  if (network == nullptr) return std::nullopt;
  if (depth == levels() && network == &all.best()) return workload::Bounds{};  // the branch above has said it all
  return outliner_->bounds(picks(first, depth), network);
}

workload::Bounds LayoutTree::close_bounds(std::uint64_t first, std::size_t depth) {
  Placements& all = placements(first);
  workload::NetworkPrices& network = depth < levels() ? all.best() : *all.in_order(order_of(first));
  if (depth == levels() && &network == &all.best()) return {};
  return outliner_->close_bounds(picks(first, depth), network);
}

Value LayoutTree::labels(std::uint64_t leaf) const {
  Value labels = Value::map();
  for (std::size_t level = 0; level < levels(); ++level) {
    const workload::Choice& choice = levels_[level];
    if (!choice.values.empty()) labels.set(choice.key, choice.values[digit(leaf, level)]);
  }
  return labels;
}

Value LayoutTree::document(std::uint64_t leaf) const {
  Value document = document_;
  const Value chosen = labels(leaf);
  for (std::size_t i = 0; i < chosen.keys().size(); ++i) merge(document, nested(chosen.keys()[i], chosen.items()[i]));
  return document;
}

}  // namespace orrery::study
