#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "study/run/run.h"
#include "study/search/placements.h"

namespace orrery::study {

// The layouts of one design, as a tree with a level for each choice. A leaf's number has a digit for each level, the
// first the highest, and a branch is named by its depth and its first leaf.
class LayoutTree {
 public:
  // With `varies`, the keys that the document leaves open take each of their values. Otherwise there is one leaf.
  LayoutTree(Value document, bool varies, const Registry& registry);
  LayoutTree(const LayoutTree&) = delete;
  LayoutTree& operator=(const LayoutTree&) = delete;

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] const network::Network& network() const { return network_; }
  [[nodiscard]] const workload::Cluster& cluster() const { return cluster_; }

  [[nodiscard]] std::size_t levels() const { return levels_.size(); }
  [[nodiscard]] std::uint64_t layouts_below(std::size_t depth) const { return layouts_below_[depth]; }

  // Holds for every leaf of a branch. Throws an InputError if none can be, and returns nothing if each is the same job
  // as an earlier leaf. Call this and the next for the branches on the way down first.
  std::optional<workload::Bounds> bounds(std::uint64_t first, std::size_t depth);
  // A closer and dearer bound, for a leaf or for leaves that differ only in their order.
  [[nodiscard]] bool has_close_bounds(std::size_t depth) const { return outliner_ && depth + 1 >= levels(); }
  workload::Bounds close_bounds(std::uint64_t first, std::size_t depth);

  // These may be called on many threads. The first is a map from each key that varies to the leaf's value.
  [[nodiscard]] Value labels(std::uint64_t leaf) const;
  [[nodiscard]] Value document(std::uint64_t leaf) const;
  // The first leaf that differs from this one at most in where its ranks lie.
  [[nodiscard]] std::uint64_t same_job(std::uint64_t leaf) const { return leaf - order_of(leaf); }
  [[nodiscard]] InputError locate(const SettingError& error) const { return located(error, document_); }

 private:
  void add_order_level(bool varies);
  [[nodiscard]] std::size_t digit(std::uint64_t leaf, std::size_t level) const {
    return static_cast<std::size_t>(leaf % layouts_below_[level] / layouts_below_[level + 1]);
  }
  [[nodiscard]] std::size_t order_of(std::uint64_t leaf) const { return outliner_ ? digit(leaf, levels() - 1) : 0; }
  // The workload's own, down to a depth.
  workload::Picks picks(std::uint64_t leaf, std::size_t depth);
  Placements& placements(std::uint64_t leaf);

  Value document_;
  Scenario scenario_;
  network::Network network_;
  workload::Cluster cluster_;
  system::Prices prices_;
  std::shared_ptr<workload::Outliner> outliner_;

  std::vector<workload::Choice> levels_;  // with no values where the key does not vary
  std::vector<std::uint64_t> layouts_below_;
  std::vector<Placements::Order> orders_;  // with an outliner, the last level picks one of these, if there are any

  std::map<std::vector<int>, Placements> placements_;  // by the axes' sizes
  // Those that were last asked for, and the first leaf of the branch that settled their axes.
  Placements* latest_ = nullptr;
  std::uint64_t latest_branch_ = 0;
  std::vector<int> picks_;
};

}  // namespace orrery::study
