#include "study/sharding/shortlist.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "study/sharding/cuts.h"
#include "study/sharding/proposer.h"
#include "study/sharding/torchrec.h"

namespace orrery::study::sharding {
namespace {

constexpr std::size_t most_simulated = 10;
constexpr int most_replicas_tried = 64;

void check_that_a_plan_can_be(const Model& model, const MemoryTiers& tiers) {
  const Sharding& sharding = model.settings.sharding;
  if (!sharding.storage[hbm] && outer_tiers(model.settings, tiers).empty()) {
    throw SettingError("workload.sharding.storage",
                       "names no tier that the system has. Add hbm, or set memory, pool or ssd under system.host.");
  }
  if (!can_shard(model)) {
    throw SettingError(sharding.kind ? "workload.sharding" : "workload.software.shardings",
                       fmt::format("splits tables over whole hosts, but {} do not fill hosts of {}. Try row_wise.",
                                   counted(model.layout.size(), "rank"), model.layout.ranks_per_host()));
  }
}

// The numbers of replica groups that are open to the planner, beyond the model's own.
std::vector<int> other_replica_counts(const Model& model) {
  const Settings& settings = model.settings;
  std::vector<int> counts;
  if (settings.sharding.kind || settings.sharding.replicas || !settings.software.replicas) return counts;
  for (int count = 2; count <= most_replicas_tried && model.layout.accelerators % count == 0; count *= 2)
    counts.push_back(count);
  return counts;
}

// Tries more and more replicas, for as long as averaging them alone costs less than half the best plan's estimate.
std::vector<Proposal> propose_for_each_layout(const Model& single, const Hardware& hardware, const MemoryTiers& tiers,
                                              const Progress& progress) {
  const std::vector<int> replica_counts = other_replica_counts(single);
  StepCounter layouts(progress, 1 + replica_counts.size());
  std::vector<Proposal> proposals = propose(single, tiers, Costs(single, hardware, tiers), layouts.within_step());
  if (proposals.front().shortfall > 0) return proposals;

  double bytes = 0;
  for (Index table = 0; table < single.tables.size(); ++table) bytes += single.table_bytes(table);
  for (const int replicas : replica_counts) {
    layouts.finish_step();
    Layout layout = single.layout;
    layout.replicas = replicas;
    const Model model(single.settings, single.tables, layout);
    const Costs costs(model, hardware, tiers);
    const double best = std::ranges::min_element(proposals, {}, &Proposal::estimate)->estimate;
    if (!can_shard(model) || costs.sync(bytes / layout.size()) >= best / 2) break;
    for (Proposal& proposal : propose(model, tiers, costs, layouts.within_step())) {
      if (proposal.shortfall == 0) proposals.push_back(std::move(proposal));
    }
  }
  return proposals;
}

// The best of each family, then the best of the rest.
std::vector<Plan> best_of(std::vector<Proposal> proposals) {
  std::ranges::stable_sort(proposals, {}, &Proposal::estimate);
  std::vector<Plan> plans;
  std::vector<std::optional<Kind>> families;
  std::vector<double> estimates;  // plans with the same one are alike
  for (const bool wants_new_family : {true, false}) {
    for (Proposal& proposal : proposals) {
      if (plans.size() == most_simulated) return plans;
      if (wants_new_family && std::ranges::count(families, proposal.family) > 0) continue;
      families.push_back(proposal.family);
      if (std::ranges::count(estimates, proposal.estimate) > 0) continue;
      estimates.push_back(proposal.estimate);
      plans.push_back(std::move(proposal.plan));
    }
  }
  return plans;
}

}  // namespace

std::vector<Plan> shortlist(const Model& model, const Hardware& hardware, const MemoryTiers& tiers,
                            const Watch& watch) {
  check_that_a_plan_can_be(model, tiers);
  const Sharding& sharding = model.settings.sharding;
  std::vector<Plan> plans;
  if (!sharding.follows_torchrec)
    plans = best_of(propose_for_each_layout(model, hardware, tiers, watch.early_phase("proposing shard plans")));
  if (!sharding.kind)
    plans.push_back(torchrec_plan(model, hardware, tiers, watch.early_phase("planning shards as TorchRec does")));
  return plans;
}

}  // namespace orrery::study::sharding
