#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/settings.h"
#include "workload/job.h"

namespace orrery::workload {

// `kind: chakra`: a Chakra execution trace for each rank.
struct Chakra {
  enum class Timing : std::uint8_t { recorded, simulated };
  struct NodeAlgorithm {
    std::int64_t node = 0;
    Path file{};
  };

  Path path;
  Path groups{};
  bool replicate = false;
  Timing compute = Timing::recorded;
  Timing communication = Timing::simulated;
  Precision precision = Precision::bf16;
  double compute_scale = 1;
  double host_scale = 1;
  double communication_scale = 1;
  std::vector<NodeAlgorithm> algorithms{};
};

void declare(Fields& fields, Chakra& settings);
Job make_job(const Chakra& settings, const Context& context);

// One more than the highest rank that has a file under this prefix, so that a missing file is an error later.
int count_trace_files(const std::string& prefix);

}  // namespace orrery::workload
