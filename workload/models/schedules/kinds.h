#pragma once

#include "workload/models/schedules/schedule.h"

namespace orrery::workload {

// Each is in the file of its name.
StageSchedule one_forward_one_backward(const PipelineShape& shape, int stage);
StageSchedule gpipe(const PipelineShape& shape, int stage);
StageSchedule zero_bubble(const PipelineShape& shape, int stage);

// Deals the chunks out like cards: chunk c lies on stage c mod stages.
std::vector<int> interleaved_chunks(const PipelineShape& shape, int stage);

}  // namespace orrery::workload
