#include "api/astra.h"

#include <fmt/core.h>

#include <cmath>

namespace orrery::api {

Value translate_astra(const AstraFlags& flags, Warnings& warnings) {
  constexpr int most_queues = 256;
  for (const auto& [name, scale] : {std::pair{"--compute-scale", flags.compute_scale},
                                    {"--comm-scale", flags.communication_scale},
                                    {"--injection-scale", flags.injection_scale}}) {
    if (!std::isfinite(scale) || scale < 0)
      throw InputError(fmt::format("{} is {}, but must be 0 or more.", name, scale));
  }
  if (flags.queues < 1 || flags.queues > most_queues)
    throw InputError(fmt::format("--num-queues-per-dim is {}, but must be from 1 to {}.", flags.queues, most_queues));
  if (flags.compute_scale != 1 || flags.communication_scale != 1)
    warnings.add("astra_scales", "--compute-scale and --comm-scale take effect, where ASTRA-sim ignores them.");
  return scenario::astra::translate(flags, warnings);
}

}  // namespace orrery::api
