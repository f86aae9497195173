#pragma once

#include <vector>

#include "workload/program.h"
#include "workload/traces/kineto/step.h"

namespace orrery::workload::kineto {

struct ReplayOptions {
  Time start;  // when the rank begins its step
  double compute_scale = 1;
  double host_scale = 1;
  IdVector<NcclOpId, Task> nccl_ops{};  // one for each of the step's, lacking only its stream
};

struct Replay {
  Program program;
  std::int64_t inferred_waits = 0;  // of one stream for another
  Time unexplained;                 // long delays on the device that no dependency accounts for
};

// Turns timestamps into dependencies and durations, so that the step can run at another pace. It looks at one rank
// alone: how long that rank waited for others is left to the simulation.
Replay rebuild(const Step& step, const ReplayOptions& options);

inline Time from_nanos(Nanos nanos) { return 1_ns * nanos; }

}  // namespace orrery::workload::kineto
