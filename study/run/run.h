#pragma once

#include "study/registry.h"
#include "study/run/hardware.h"
#include "study/run/watch.h"
#include "system/simulate.h"

namespace orrery::study {

using scenario::located;
using scenario::read_scenario;

class WorkloadCache;

struct RunHooks {
  std::vector<system::Listener*> listeners{};
  // These two are as in Watch. The main phase is the simulation.
  Progress progress{};
  Status status{};
  decltype(system::Hooks::before_run) before_run{};
};

// Plans the scenario's workload, if it needs a plan, and generates or reads its job.
workload::Prepared prepare(const Scenario& scenario, const network::Network& network, const Watch& watch = {});

// Simulates one step. Throws an InputError, a DeadlockError or Stopped, and never returns part of a result.
Result run(Scenario scenario, const RunHooks& hooks = {});
// The same, for one of many runs that may read the same traces or make the same plan.
Result run(Scenario scenario, const RunHooks& hooks, WorkloadCache& cache);

// The same, once the network is built and the workload prepared. Its caller locates a SettingError, and gives the
// result its `scenario`.
Result run_prepared(const Scenario& scenario, const network::Network& network, const workload::Prepared& prepared,
                    const RunHooks& hooks);

// Does all that `run` does before the simulation starts, and returns the warnings.
std::vector<Warning> check(const Scenario& scenario, const Watch& watch = {});

}  // namespace orrery::study
