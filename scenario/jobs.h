#pragma once

#include "workload/workload.h"

namespace orrery::scenario {

// `kind: jobs`: several workloads on one cluster. Its keys are read in this layer, since each job may include files.
workload::WorkloadKind jobs_kind();

}  // namespace orrery::scenario
