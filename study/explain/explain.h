#pragma once

#include "core/progress.h"
#include "core/result.h"
#include "core/results/explanation.h"
#include "study/registry.h"

namespace orrery::study {

struct ExplainOptions {
  bool what_ifs = true;  // each is a simulation of its own
  bool timeline = false;
  Progress progress{};  // called on the caller's thread alone
};

struct Explained {
  Result result;
  Explanation explanation;
  Timeline timeline;  // empty unless it was asked for
};

// Simulates a scenario as `run` does, and works out why the step takes that long.
Explained explain(const Value& document, const ExplainOptions& options = {},
                  const Registry& registry = Registry::built_in());

}  // namespace orrery::study
