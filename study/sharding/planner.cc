#include "study/sharding/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/input/documents.h"
#include "core/text.h"
#include "study/sharding/cuts.h"
#include "study/sharding/proposer.h"
#include "study/sharding/torchrec.h"
#include "system/simulate.h"

namespace orrery::study::sharding {
namespace {

constexpr std::size_t most_simulated = 10;
constexpr int most_replicas_tried = 64;

Layout layout_of(const Settings& settings, const Hardware& hardware, int accelerators) {
  return {accelerators, ranks_on_a_host(hardware.system), settings.sharding.replicas.value_or(1),
          settings.sharding.replica_placement};
}

bool can_shard(const Model& model) {
  for (std::size_t i = 0; i < kind_names.size(); ++i) {
    const auto kind = static_cast<Kind>(i);
    if (allows(model, kind) && (!is_on_hosts(kind) || model.layout.has_whole_hosts())) return true;
  }
  return false;
}

void check(const Settings& settings, const Layout& layout, const Tiers& tiers) {
  if (layout.accelerators % layout.replicas != 0) {
    throw SettingError("workload.sharding.replicas", fmt::format("is {}, which does not divide the {} accelerators.",
                                                                 layout.replicas, layout.accelerators));
  }
  if (!settings.sharding.storage[hbm] && outer_tiers(settings, tiers).empty()) {
    throw SettingError("workload.sharding.storage",
                       "names no tier that the system has. Add hbm, or set memory, pool or ssd under system.host.");
  }
}

// Layouts with more replicas, for as long as averaging them alone costs less than half the best plan's estimate.
void propose_replicas(const Model& single, const Hardware& hardware, const Tiers& tiers,
                      std::vector<Proposal>& proposals) {
  double bytes = 0;
  for (Index table = 0; table < single.tables.size(); ++table) bytes += single.table_bytes(table);
  Layout layout = single.layout;
  for (layout.replicas = 2; layout.replicas <= most_replicas_tried && layout.accelerators % layout.replicas == 0;
       layout.replicas *= 2) {
    const Model model(single.settings, single.tables, layout);
    const Costs costs(model, hardware, tiers);
    const double best = std::ranges::min_element(proposals, {}, &Proposal::estimate)->estimate;
    if (!can_shard(model) || costs.sync(bytes / layout.size()) >= best / 2) return;
    for (Proposal& proposal : propose(model, tiers, costs)) {
      if (proposal.shortfall == 0) proposals.push_back(std::move(proposal));
    }
  }
}

// The best of each family, then the best of the rest.
std::vector<Plan> shortlist(std::vector<Proposal> proposals) {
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

// Of those that fit, or else of those that come nearest.
Plan fastest(std::vector<Plan> plans, const Model& usual, const Hardware& hardware, const Tiers& tiers) {
  if (plans.size() == 1) return std::move(plans.front());
  std::vector<std::pair<double, Time>> ratings;
  for (const Plan& plan : plans) {
    std::optional<Model> other;
    const Model& model = plan.layout == usual.layout ? usual : other.emplace(usual.settings, usual.tables, plan.layout);
    const std::vector<Load> loads = model.loads(plan);
    Warnings ignored;
    ratings.emplace_back(
        Shortfall(model, tiers, loads).total(),
        system::simulate(make_job(model, loads, tiers.links), hardware.system, hardware.network, ignored).step_time);
  }
  return std::move(plans[static_cast<std::size_t>(std::ranges::min_element(ratings) - ratings.begin())]);
}

Plan make_plan(const Settings& settings, const std::vector<Table>& tables, const Hardware& hardware) {
  const Sharding& sharding = settings.sharding;
  const Tiers tiers = memory_tiers(hardware.system, hardware.accelerators);
  const Layout layout = layout_of(settings, hardware, hardware.accelerators);
  if (sharding.is_given()) {
    const ByStorage<bool> has_tier{true, tiers.has(host), tiers.has(pool), tiers.has(ssd)};
    if (sharding.plan.is_map()) return read_plan(sharding.plan, tables, layout, has_tier);
    Value document = read_yaml(sharding.plan_file.text);
    if (document.is_null()) throw InputError(sharding.plan_file.text + ": is empty. `run --save-plan` writes a plan.");
    return read_plan(document, tables, layout, has_tier);
  }
  check(settings, layout, tiers);
  const Model model(settings, tables, layout);
  if (!can_shard(model)) {
    throw SettingError(sharding.kind ? "workload.sharding" : "workload.software.shardings",
                       fmt::format("splits tables over whole hosts, but {} do not fill hosts of {}. Try row_wise.",
                                   counted(layout.size(), "rank"), layout.ranks_per_host()));
  }
  if (sharding.follows_torchrec) return torchrec_plan(model, hardware, tiers);

  std::vector<Proposal> proposals = propose(model, tiers, Costs(model, hardware, tiers));
  if (!sharding.kind && !sharding.replicas && settings.software.replicas && proposals.front().shortfall == 0)
    propose_replicas(model, hardware, tiers, proposals);
  std::vector<Plan> plans = shortlist(std::move(proposals));
  if (!sharding.kind) plans.push_back(torchrec_plan(model, hardware, tiers));
  return fastest(std::move(plans), model, hardware, tiers);
}

// The fewest accelerators, no fewer than the hardware's and otherwise in whole hosts, for which a bisection finds a
// plan that fits.
std::optional<int> accelerators_needed(const Settings& settings, const std::vector<Table>& tables,
                                       const Hardware& hardware) {
  const auto fits = [&](int accelerators) {
    const Tiers tiers = memory_tiers(hardware.system, accelerators);
    const Model model(settings, tables, layout_of(settings, hardware, accelerators));
    return can_shard(model) && tightest_plan(model, tiers, Costs(model, hardware, tiers)).shortfall == 0;
  };
  if (fits(hardware.accelerators)) return hardware.accelerators;
  const std::int64_t unit =
      std::lcm<std::int64_t, std::int64_t>(ranks_on_a_host(hardware.system), settings.sharding.replicas.value_or(1));
  const auto accelerators = [&](std::int64_t units) { return static_cast<int>(units * unit); };
  std::int64_t too_few = hardware.accelerators / unit;
  std::int64_t enough = too_few + 1;
  for (;; enough *= 2) {
    enough = std::min(enough, most_accelerators_tried / unit);
    if (enough <= too_few) return std::nullopt;
    if (fits(accelerators(enough))) break;
    too_few = enough;
  }
  while (enough - too_few > 1) {
    const std::int64_t middle = std::midpoint(too_few, enough);
    (fits(accelerators(middle)) ? enough : too_few) = middle;
  }
  return accelerators(enough);
}

}  // namespace

Planned ShardPlanner::plan(const Settings& settings, const std::vector<Table>& tables, int accelerators) const {
  const Hardware hardware{accelerators, system_, network_};
  Planned planned{make_plan(settings, tables, hardware), memory_tiers(system_, accelerators)};
  const Model model(settings, tables, planned.plan.layout);
  if (Shortfall(model, planned.tiers, model.loads(planned.plan)).total() > 0)
    planned.accelerators_needed = accelerators_needed(settings, tables, hardware);
  return planned;
}

}  // namespace orrery::study::sharding
