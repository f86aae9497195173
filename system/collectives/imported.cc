#include "system/collectives/imported.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "workload/traces/chakra/chakra.h"

namespace orrery::system {

ImportedAlgorithm import_algorithm(const std::string& path) {
  if (lower_case(path).ends_with(".xml")) return read_msccl(path);
  Warnings unused;
  const int ranks = std::max(workload::count_trace_files(path), 1);
  ImportedAlgorithm algorithm{make_job(workload::Chakra{.path = {path}}, {ranks, {}, unused})};
  for (const workload::Program& program : algorithm.job.programs) {
    for (const workload::Task& task : program.tasks) {
      if (task.kind != workload::TaskKind::collective && task.kind != workload::TaskKind::remote_memory) continue;
      throw InputError(fmt::format("{}: an algorithm holds only sends, receives and computes, and {} is none of them.",
                                   path, in_quotes(task.name)));
    }
  }
  return algorithm;
}

}  // namespace orrery::system
