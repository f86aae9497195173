#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/result.h"
#include "core/settings.h"
#include "workload/job.h"
#include "workload/traces/kineto/profile.h"

namespace orrery::workload {

// `kind: kineto`: one step of a PyTorch profile.
struct Kineto {
  enum class Timing : std::uint8_t { recorded, simulated };

  Path path;
  std::optional<std::int64_t> step{};
  Timing communication = Timing::simulated;
  double compute_scale = 1;
  double host_scale = 1;
  bool align_clocks = false;
};

void declare(Fields& fields, Kineto& settings);
Job make_job(const Kineto& settings, const kineto::Profile& profile, const Context& context);

// Each profiled rank's step, as it was measured and as it was replayed.
std::vector<Figure> compare(const kineto::Profile& profile, const Result& result);

}  // namespace orrery::workload
