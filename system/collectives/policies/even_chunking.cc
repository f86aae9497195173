// Equal chunks that add up to the collective exactly: 10 bytes in 4 chunks are 2.5 bytes each.

#include "system/collectives/policies/chunking.h"

namespace orrery::system {
namespace {

class EvenChunking final : public Chunking {
 public:
  explicit EvenChunking(const CollectiveSettings& settings) : settings_(settings) {}

  [[nodiscard]] Chunks cut(Collective op, Bytes size) const override {
    const auto count = static_cast<Index>(settings_.chunks);
    const double chunk = size.real() / count;
    if (needs_padding(op, chunk, settings_)) return {count, settings_.smallest_chunk.real()};
    return {chunk == 0 ? 1 : count, chunk};
  }
  [[nodiscard]] double round(double bytes) const override { return bytes; }

 private:
  const CollectiveSettings& settings_;
};

}  // namespace

std::unique_ptr<Chunking> even_chunking(const CollectiveSettings& settings) {
  return std::make_unique<EvenChunking>(settings);
}

}  // namespace orrery::system
