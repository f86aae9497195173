#include "study/sharding/planner.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/input/documents.h"
#include "core/text.h"
#include "study/sharding/shortlist.h"
#include "study/sharding/sizing.h"
#include "system/simulate.h"

namespace orrery::study::sharding {
namespace {

Plan given_plan(const GivenPlan& given, const std::vector<Table>& tables, const Layout& layout,
                const MemoryTiers& tiers) {
  const ByStorage<bool> has_tier{true, tiers.has(host), tiers.has(pool), tiers.has(ssd)};
  if (given.contents.is_map()) return read_plan(given.contents, tables, layout, has_tier);
  const Value document = read_yaml(given.file.text);
  if (document.is_null()) throw InputError(given.file.text + ": is empty. `run --save-plan` writes a plan.");
  return read_plan(document, tables, layout, has_tier);
}

// Of those that fit, or else of those that come nearest.
const Plan& fastest(const std::vector<Plan>& plans, const Model& usual, const Hardware& hardware,
                    const MemoryTiers& tiers, const Watch& watch) {
  if (plans.size() == 1) return plans.front();
  StepCounter simulations(watch.early_phase("simulating " + counted(std::ssize(plans), "shard plan")), plans.size());
  std::vector<std::pair<double, Time>> ratings;
  for (const Plan& plan : plans) {
    std::optional<Model> other;
    if (plan.layout != usual.layout) other.emplace(usual.settings, usual.tables, plan.layout);
    const Model& model = other ? *other : usual;
    const std::vector<Load> loads = model.loads(plan);
    Warnings ignored;
    const Result result = system::simulate(make_job(model, loads, tiers.links), hardware.system, hardware.network,
                                           ignored, {.progress = simulations.within_step()});
    ratings.emplace_back(Shortfall(model, tiers, loads).total(), result.step_time);
    simulations.finish_step();
  }
  return plans[static_cast<std::size_t>(std::ranges::min_element(ratings) - ratings.begin())];
}

std::string settings_under(const Scenario& scenario, std::initializer_list<std::string_view> paths) {
  std::string text;
  for (const std::string_view path : paths) {
    const Value* section = scenario.resolved.find_path(path);
    text += to_json(section != nullptr ? *section : Value());
  }
  return text;
}

// All that `shortlist` reads of the hardware.
std::string seen_by_proposals(const Scenario& scenario, const Hardware& hardware) {
  const Ports ports(hardware);
  return fmt::format("{} {} {} {}", settings_under(scenario, {"system.device", "system.host", "system.placement"}),
                     ports.domain, ports.inner, ports.outer);
}

// With a copy of the tables, as its key holds.
std::size_t bytes_with_key(const Plan& plan) {
  std::size_t bytes = plan.tables.size() * (sizeof(Plan::Entry) + sizeof(Table));
  for (const Plan::Entry& entry : plan.tables) bytes += entry.places.size() * sizeof(int);
  return bytes;
}

}  // namespace

Planned ShardPlanner::plan(const Settings& settings, const std::vector<Table>& tables, int accelerators) const {
  const Hardware hardware{accelerators, scenario_.system, network_};
  const MemoryTiers tiers = memory_tiers(hardware.system, accelerators);
  const Layout layout = layout_on(settings, hardware.system, accelerators);
  if (accelerators % layout.replicas != 0) {
    throw SettingError("workload.sharding.replicas",
                       fmt::format("is {}, which does not divide the {} accelerators.", layout.replicas, accelerators));
  }
  const auto with_verdict = [&](Plan plan) {
    Planned planned{std::move(plan), tiers};
    const Model model(settings, tables, planned.plan.layout);
    if (Shortfall(model, tiers, model.loads(planned.plan)).total() > 0) {
      planned.accelerators_needed =
          accelerators_needed(settings, tables, hardware, watch_.early_phase("finding a cluster that fits"));
    }
    return planned;
  };
  if (settings.sharding.is_given()) return with_verdict(given_plan(settings.sharding.given, tables, layout, tiers));

  const auto choose = [&] {
    const Model model(settings, tables, layout);
    const auto plans = cache_.shortlists.get(
        {accelerators, seen_by_proposals(scenario_, hardware), settings, tables},
        [&] { return shortlist(model, hardware, tiers, watch_); },
        [](const std::vector<Plan>& all) { return all.size() * bytes_with_key(all.front()); });
    return with_verdict(fastest(*plans, model, hardware, tiers, watch_));
  };
  const std::string cluster = settings_under(scenario_, {"accelerators", "system", "network"});
  return *cache_.choices.get({accelerators, cluster, settings, tables}, choose,
                             [&](const Planned& planned) { return cluster.size() + bytes_with_key(planned.plan); });
}

}  // namespace orrery::study::sharding
