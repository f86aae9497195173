#pragma once

#include "workload/workload.h"

namespace orrery::scenario {

// `kind: jobs`: several workloads on one cluster. Its keys are read in this layer, since each job may include files.
workload::WorkloadKind jobs_kind();

// Jobs share the scenario's `system` and `network`. This warns if one includes other values for those, which are not
// used. The document has been read without error.
void warn_of_hardware_in_jobs(const Value& document, Warnings& warnings);

}  // namespace orrery::scenario
