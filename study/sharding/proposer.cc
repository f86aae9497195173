#include "study/sharding/proposer.h"

#include <algorithm>

#include "study/sharding/cuts.h"

namespace orrery::study::sharding {
namespace {

// How eagerly rows are copied to every rank.
struct Replication {
  double table_factor;  // a table is copied if that costs all ranks less than this many times its cost on one
  double row_lookups;   // a row is if each rank looks it up this often in a step; 0 for none
};
constexpr Replication no_replication{0, 0};
constexpr Replication usual_replication{1, 0};
constexpr std::array<Replication, 4> other_replications{{no_replication, {3, 0}, {1, 16}, {1, 1}}};
constexpr double largest_replicated_share = 0.02;  // of a rank's room, for one table

// What one proposal aims at.
struct Objective {
  std::optional<Kind> family;
  double grain = 1;        // a shard may cost this share of a rank's mean cost before splitting it is worth anything
  double wire_weight = 1;  // of communication against compute
};
constexpr std::array grains{1.0, 0.5, 0.2};
constexpr std::array wire_weights{1.0, 0.3};
constexpr std::size_t objectives_followed_up = 3;

// Each is tried if the one before does not fit. Smaller shards pack better.
struct Attempt {
  double memory_weight;
  double largest_share;  // of a rank's room, for one shard
};
constexpr std::array<Attempt, 4> attempts{{{0.2, 0.95}, {1.5, 0.5}, {4, 0.25}, {1000, 0.1}}};

// Rounds of ways to use HBM. A round is tried if nothing in the one before fits.
const std::vector<std::vector<Spill>> spill_rounds{
    {{1, 0.8}}, {{0.92, 0.8}, {0.92, 0.25}}, {{0.75, 0.8}, {0.75, 0.25}}, {{0.5, 0.5}}, {{0.97, 0}}};

// Every way to cut every table, with its costs, for one choice of storage and of replication. From those it makes a
// plan for any objective.
class Proposer {
 public:
  Proposer(const Model& model, const MemoryTiers& tiers, const Costs& costs, const std::vector<Cut>& storage,
           Replication replication, const StepCounter& steps)
      : steps_(steps),
        model_(model),
        tiers_(tiers),
        costs_(costs),
        room_(room_for_tables(model, tiers, 1)),
        options_(model.tables.size()) {
    for (Index table = 0; table < options_.size(); ++table) {
      steps.check_for_stop();
      list_options(table, storage[table], replication);
    }
  }

  [[nodiscard]] Proposal propose(const Objective& objective) const {
    Proposal best = attempt(objective, attempts.front());
    for (std::size_t i = 1; i < attempts.size() && best.shortfall > 0; ++i) {
      if (Proposal next = attempt(objective, attempts[i]); next.shortfall < best.shortfall) best = std::move(next);
    }
    return best;
  }

 private:
  struct Priced {
    ShardingOption option;
    double shards;
    double compute;
    double wire;
    double excess;  // of the shard with the most popular row

    [[nodiscard]] double cost(const Objective& objective) const { return compute + objective.wire_weight * wire; }
  };

  [[nodiscard]] Priced priced(Index table, const Cut& cut) const {
    const Load shard = model_.shard(table, cut);
    const Load excess = model_.hottest_excess(table, cut);
    return {ShardingOption(model_, cut, shard), static_cast<double>(model_.shards(cut)), costs_.compute(shard),
            costs_.wire(shard), costs_.compute(excess) + costs_.wire(excess)};
  }

  void list_options(Index index, Cut base, Replication replication) {
    const Table& table = model_.tables[index];
    const Settings& settings = model_.settings;
    const double ranks = model_.layout.size();
    const auto is_small = [&](std::int64_t rows) {
      return model_.hbm_bytes(model_.replicated(index, rows)) <= largest_replicated_share * room_;
    };
    if (replication.row_lookups > 0 && table.skew > 0 && settings.software.hot_rows && !settings.sharding.hot_rows &&
        !settings.sharding.kind) {
      const double local_ids = model_.group_samples / ranks * table.ids_per_sample();
      const std::int64_t rows = model_.law(index).rows_above(replication.row_lookups / local_ids);
      if (rows < table.rows && is_small(rows)) base.hot_rows = rows;
    }
    std::vector<Priced>& options = options_[index];
    for (const Cut& cut : cuts_of(model_, index, base)) options.push_back(priced(index, cut));
    if (!allows(model_, Kind::data_parallel)) return;
    const Priced copied = priced(index, {Kind::data_parallel, 0});
    const bool pays = !options.empty() && settings.sharding.storage[hbm] && ranks > 1 && is_small(table.rows) &&
                      copied.cost({}) * ranks < replication.table_factor * priced(index, {}).cost({});
    if (options.empty() || pays) options = {copied};
  }

  // Splitting a table lightens its busiest rank, but adds work: column shards each take all the ids, and row shards
  // each send a whole output. The best cut has the least sum of its own peak and of what it adds to the mean.
  [[nodiscard]] ShardingOption choose(const std::vector<Priced>& options, const Objective& objective, double grain,
                                      double largest) const {
    const auto rank = [&](const Priced& one) {
      const Cut& cut = one.option.cut;
      const bool is_foreign = objective.family && cut.kind != objective.family && cut.kind != Kind::table_wise;
      const double cost = one.cost(objective);
      const double outer_room = cut.storage == hbm ? 1 : tiers_.share(cut.storage, model_.layout);
      const double size = std::max(one.option.hbm_bytes / std::max(room_, 1.0),
                                   cut.storage == pool ? 0 : one.option.outer_bytes / outer_room);
      return std::tuple(std::max(size, largest), is_foreign,
                        std::max(cost + one.excess, grain) + cost * one.shards / model_.layout.size());
    };
    const Priced* best = &options.front();
    auto least = rank(*best);
    for (const Priced& one : options) {
      const auto key = rank(one);
      if (!(key < least)) continue;
      least = key;
      best = &one;
    }
    ShardingOption option = best->option;
    option.cost = best->compute;
    option.wire = objective.wire_weight * best->wire;
    return option;
  }

  [[nodiscard]] Proposal attempt(const Objective& objective, Attempt how) const {
    steps_.check_for_stop();
    double total = 0;
    for (const std::vector<Priced>& options : options_)
      total += options.front().cost(objective) * options.front().shards;
    std::vector<ShardingOption> chosen;
    chosen.reserve(options_.size());
    for (const std::vector<Priced>& options : options_)
      chosen.push_back(choose(options, objective, objective.grain * total / model_.layout.size(), how.largest_share));
    Plan plan = partition(model_, tiers_, chosen,
                          {.room = room_,
                           .memory_weight = how.memory_weight,
                           .first_rank_cost = costs_.first_rank(),
                           .first_rank_wire = objective.wire_weight * costs_.wire(model_.unsharded(0)),
                           .first_rank_bytes = room_ - room_for_tables(model_, tiers_, 0)});
    const std::vector<Load> loads = model_.loads(plan);
    return {std::move(plan), objective.family, costs_.estimate(loads), Shortfall(model_, tiers_, loads).total()};
  }

  const StepCounter& steps_;
  const Model& model_;
  const MemoryTiers& tiers_;
  const Costs& costs_;
  double room_;
  std::vector<std::vector<Priced>> options_;
};

struct Start {
  std::vector<Cut> storage;
  Proposal proposal;
};

// A plain plan for each use of storage in the first round where any fits, or else the one that comes nearest.
std::vector<Start> starts(const Model& model, const MemoryTiers& tiers, const Costs& costs, const StepCounter& steps) {
  std::vector<Start> nearest;
  std::vector<std::vector<Cut>> tried;
  for (const std::vector<Spill>& round : spill_rounds) {
    std::vector<Start> fitting;
    for (const Spill spill : round) {
      std::vector<Cut> storage = assign_storage(model, tiers, spill);
      // Caches that would fill HBM to the brim are left to the next round.
      const bool has_caches = std::ranges::any_of(storage, [](const Cut& cut) { return cut.storage != hbm; });
      if ((spill.fill == 1 && has_caches) || std::ranges::count(tried, storage) > 0) continue;
      tried.push_back(storage);
      Start start{storage, Proposer(model, tiers, costs, storage, no_replication, steps).propose({})};
      if (start.proposal.shortfall == 0) {
        fitting.push_back(std::move(start));
      } else if (nearest.empty() || start.proposal.shortfall < nearest.front().proposal.shortfall) {
        nearest = {std::move(start)};
      }
    }
    if (!fitting.empty()) return fitting;
  }
  return nearest;
}

std::vector<Objective> objectives(const Model& model) {
  std::vector<std::optional<Kind>> families;
  for (const Kind kind : {Kind::column_wise, Kind::row_wise, Kind::table_row_wise, Kind::grid}) {
    if (allows(model, kind)) families.emplace_back(kind);
  }
  if (families.size() != 1) families.emplace_back();
  std::vector<Objective> all;
  for (const std::optional<Kind> family : families) {
    for (const double grain : grains) {
      for (const double weight : wire_weights) all.push_back({family, grain, weight});
    }
  }
  return all;
}

}  // namespace

Proposal tightest_plan(const Model& model, const MemoryTiers& tiers, const Costs& costs, const StepCounter& steps) {
  return std::move(starts(model, tiers, costs, steps).front().proposal);
}

std::vector<Proposal> propose(const Model& model, const MemoryTiers& tiers, const Costs& costs,
                              const Progress& progress) {
  std::vector<Start> plain = starts(model, tiers, costs, StepCounter(progress, 1));
  const std::vector<Objective> all_objectives = objectives(model);
  StepCounter steps(progress,
                    plain.size() * (all_objectives.size() + other_replications.size() * objectives_followed_up));
  std::vector<Proposal> proposals;
  const auto keep = [&](Proposal proposal) {
    if (proposal.shortfall == 0) proposals.push_back(std::move(proposal));
    steps.finish_step();
  };
  for (Start& start : plain) {
    proposals.push_back(std::move(start.proposal));
    if (proposals.back().shortfall > 0) break;
    std::vector<std::pair<double, Objective>> tried;
    {
      const Proposer proposer(model, tiers, costs, start.storage, usual_replication, steps);
      for (const Objective& objective : all_objectives) {
        Proposal proposal = proposer.propose(objective);
        tried.emplace_back(proposal.estimate, objective);
        keep(std::move(proposal));
      }
    }
    std::ranges::stable_sort(tried, {}, &std::pair<double, Objective>::first);
    const auto is_alike = [](const auto& a, const auto& b) { return a.first == b.first; };
    tried.erase(std::unique(tried.begin(), tried.end(), is_alike), tried.end());
    for (const Replication replication : other_replications) {
      const Proposer proposer(model, tiers, costs, start.storage, replication, steps);
      for (std::size_t i = 0; i < std::min(tried.size(), objectives_followed_up); ++i)
        keep(proposer.propose(tried[i].second));
    }
  }
  return proposals;
}

}  // namespace orrery::study::sharding
