#pragma once

#include "workload/models/llm/plan.h"

namespace orrery::workload::llm {

// One step of one rank: its stage's schedule, with all communication in place.
Program stage_program(const Plan& plan, const Stage& stage);

}  // namespace orrery::workload::llm
