// extend FILE [KEY=VALUE]... simulates a scenario that may name this folder's additions, and prints its JSON result.

#include <iostream>

#include "additions.h"

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "usage: extend FILE [KEY=VALUE]...\n";
    return 2;
  }
  orrery::Registry registry = orrery::Registry::built_in();
  registry.tiers.push_back(bus_tier());
  registry.backends.push_back(one_at_a_time_backend());
  registry.algorithms.push_back(parameter_server());
  registry.workloads.push_back(solver_workload());
  registry.schedules.push_back(serial_schedule());
  try {
    const orrery::Value scenario = orrery::load(argv[1], {argv + 2, argv + argc});
    if (scenario.find("sweep") != nullptr) {
      std::cout << orrery::sweep(scenario, registry);
    } else if (scenario.find("search") != nullptr) {
      std::cout << orrery::to_json(orrery::search(scenario, registry));
    } else {
      std::cout << orrery::to_json(orrery::simulate(scenario, registry));
    }
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
