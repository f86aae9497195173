#include "study/run/run.h"

#include "study/run/workload_cache.h"
#include "study/sharding/planner.h"
#include "system/placed_job.h"

namespace orrery::study {

workload::Prepared prepare(const Scenario& scenario, const network::Network& network) {
  const sharding::ShardPlanner planner(scenario.system, network);
  workload::Cluster cluster = cluster_of({scenario.accelerators, scenario.system, network});
  cluster.shard_planner = &planner;
  return scenario.workload->prepare(cluster);
}

Result run(Scenario scenario, const system::Hooks& hooks) {
  WorkloadCache cache;
  return run(std::move(scenario), hooks, cache);
}

Result run(Scenario scenario, const system::Hooks& hooks, WorkloadCache& cache) {
  try {
    Warnings warnings = scenario.warnings;
    const network::Network network = build_network(scenario);
    const std::shared_ptr<const workload::Prepared> prepared = cache.prepared(scenario, network);
    warnings.add(prepared->warnings);
    Result result = system::simulate(prepared->job, scenario.system, network, warnings, hooks);
    result.memory.fits = result.memory.fits && prepared->fits;
    result.plan = prepared->plan;
    if (prepared->figures) result.figures = prepared->figures(result);
    if (scenario.costs) {
      for (Figure& figure : bill_for(*scenario.costs, *network.topology).figures())
        result.figures.push_back(std::move(figure));
    }
    result.warnings = warnings.list();
    result.scenario = std::move(scenario.resolved);
    return result;
  } catch (const SettingError& error) {
    throw located(error, scenario.resolved);
  }
}

std::vector<Warning> check(const Scenario& scenario) {
  try {
    Warnings warnings = scenario.warnings;
    const network::Network network = build_network(scenario);
    const workload::Prepared prepared = prepare(scenario, network);
    warnings.add(prepared.warnings);
    const system::PlacedJob placed(prepared.job, scenario.system, network, warnings);
    if (scenario.costs) bill_for(*scenario.costs, *network.topology);
    return warnings.list();
  } catch (const SettingError& error) {
    throw located(error, scenario.resolved);
  }
}

}  // namespace orrery::study
