#pragma once

#include "core/progress.h"
#include "core/result.h"
#include "core/results/explanation.h"
#include "study/registry.h"
#include "study/run/watch.h"

namespace orrery::study {

struct ExplainOptions {
  bool what_ifs = true;  // each is a simulation of its own
  bool timeline = false;
  // These two are as in Watch, and are called on the caller's thread alone. `progress` covers all the simulations.
  Progress progress{};
  Status status{};
};

struct Analysis {
  Result result;
  Explanation explanation;
  Timeline timeline;  // empty unless it was asked for
};

// Simulates a scenario as `run` does, and works out why the step takes that long.
Analysis explain(const Value& document, const ExplainOptions& options = {},
                 const Registry& registry = Registry::built_in());

}  // namespace orrery::study
