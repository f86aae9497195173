#pragma once

#include <memory>
#include <optional>

#include "core/ids.h"
#include "system/collectives/settings.h"

namespace orrery::system {

struct Chunks {
  Index count;
  double size;  // of each, in bytes
};

// How a collective is cut into chunks.
class Chunking {
 public:
  virtual ~Chunking() = default;
  // Called once for a plan, with each rank's input.
  [[nodiscard]] virtual Chunks cut(Collective op, Bytes size) const = 0;
  // Called for each size that follows from a chunk's: what a tier passes on, and each message.
  [[nodiscard]] virtual double round(double bytes) const = 0;
};

// The settings must outlive the policy.
std::unique_ptr<Chunking> even_chunking(const CollectiveSettings& settings);
std::unique_ptr<Chunking> astra_sim_chunking(const CollectiveSettings& settings);

// Whether a chunk of this size is padded to `smallest_chunk`.
inline bool needs_padding(Collective op, double chunk, const CollectiveSettings& settings) {
  return op != Collective::barrier && op != Collective::all_gather && chunk < settings.smallest_chunk.real();
}

}  // namespace orrery::system
