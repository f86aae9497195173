// ASTRA-sim's sizes are whole bytes, rounded down, and it sends full chunks until none of the collective is left: 11
// bytes in 4 chunks become 6 chunks of 2.

#include <cmath>

#include "system/collectives/policies/chunking.h"

namespace orrery::system {
namespace {

class AstraSimChunking final : public Chunking {
 public:
  explicit AstraSimChunking(const CollectiveSettings& settings) : settings_(settings) {}

  [[nodiscard]] Chunks cut(Collective op, Bytes size) const override {
    const double chunk = round(size.real() / settings_.chunks);
    if (needs_padding(op, chunk, settings_))
      return {static_cast<Index>(settings_.chunks), settings_.smallest_chunk.real()};
    if (chunk == 0) return {1, size.real()};
    return {static_cast<Index>(std::ceil(size.real() / chunk)), chunk};
  }
  // The factor keeps a whole number that a division left a hair short.
  [[nodiscard]] double round(double bytes) const override { return std::floor(bytes * (1 + 1e-15)); }

 private:
  const CollectiveSettings& settings_;
};

}  // namespace

std::unique_ptr<Chunking> astra_sim_chunking(const CollectiveSettings& settings) {
  return std::make_unique<AstraSimChunking>(settings);
}

}  // namespace orrery::system
