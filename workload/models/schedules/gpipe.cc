#include "workload/models/schedules/kinds.h"

namespace orrery::workload {

// Every forward pass, chunk by chunk, and then every backward pass (Huang et al., 2019).
StageSchedule gpipe(const PipelineShape& shape, int stage) {
  StageSchedule schedule{.chunks = interleaved_chunks(shape, stage)};
  const auto run_all = [&](ActionKind kind, int chunk) {
    for (int micro_batch = 0; micro_batch < shape.micro_batches; ++micro_batch) {
      schedule.actions.push_back({kind, chunk, micro_batch});
    }
  };
  for (const int chunk : schedule.chunks) run_all(ActionKind::forward, chunk);
  for (auto chunk = schedule.chunks.rbegin(); chunk != schedule.chunks.rend(); ++chunk) {
    run_all(ActionKind::backward, *chunk);
  }
  return schedule;
}

}  // namespace orrery::workload
