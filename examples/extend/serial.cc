// A pipeline schedule: each micro-batch goes forward and backward before the next starts. It holds the activations of
// one micro-batch alone, and only one stage works at a time.

#include "additions.h"

namespace {

using namespace orrery;
using namespace orrery::workload;

StageSchedule serial(const PipelineShape& shape, int stage) {
  if (shape.virtual_stages > 1) throw InputError("has one chunk on each stage.");
  StageSchedule schedule{.chunks = {stage}};
  for (int micro_batch = 0; micro_batch < shape.micro_batches; ++micro_batch) {
    schedule.actions.push_back({.kind = ActionKind::forward, .chunk = stage, .micro_batch = micro_batch});
    schedule.actions.push_back({.kind = ActionKind::backward, .chunk = stage, .micro_batch = micro_batch});
  }
  return schedule;
}

}  // namespace

ScheduleKind serial_schedule() { return {"serial", serial}; }
