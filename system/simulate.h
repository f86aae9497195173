#pragma once

#include <functional>
#include <vector>

#include "core/progress.h"
#include "core/result.h"
#include "network/network.h"
#include "system/settings.h"
#include "workload/job.h"

namespace orrery::system {

class Listener;
struct FoldedJob;
struct PlacedJob;

struct Hooks {
  std::vector<Listener*> listeners{};
  Progress progress{};
  // Called between folding and the engine. It may throw, to abandon the run.
  std::function<void(const PlacedJob&, const FoldedJob&)> before_run{};
};

// Places the job, folds it and runs it. The result's warnings are left to the caller, who gets them in `warnings`.
Result simulate(const workload::Job& job, const Settings& settings, const network::Network& network, Warnings& warnings,
                const Hooks& hooks = {});

}  // namespace orrery::system
