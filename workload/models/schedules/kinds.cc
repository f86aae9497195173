#include "workload/models/schedules/kinds.h"

namespace orrery::workload {

std::vector<ScheduleKind> built_in_schedules() {
  return {{"1f1b", one_forward_one_backward}, {"gpipe", gpipe}, {"zero_bubble", zero_bubble}};
}

std::vector<int> interleaved_chunks(const PipelineShape& shape, int stage) {
  std::vector<int> chunks;
  for (int chunk = stage; chunk < shape.chunks(); chunk += shape.stages) chunks.push_back(chunk);
  return chunks;
}

}  // namespace orrery::workload
