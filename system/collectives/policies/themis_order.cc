// Themis (Rashidi et al., ISCA 2022). A chunk is largest in the first tier that it visits, so each chunk visits the
// tiers from the least loaded to the most.

#include <algorithm>
#include <numeric>

#include "system/collectives/policies/tier_order.h"

namespace orrery::system {
namespace {

// The usual order stands while the loads are closer than a reduce-scatter of this share of a chunk.
constexpr double themis_threshold = 1.0 / 16;

class ThemisOrder final : public TierOrder {
 public:
  ThemisOrder(std::size_t axes, LegSeconds seconds) : loads_(axes), seconds_(std::move(seconds)) {}

  [[nodiscard]] std::vector<std::size_t> axes_for(double chunk) const override {
    std::vector<std::size_t> axes(loads_.size());
    std::iota(axes.begin(), axes.end(), 0);
    const auto least = static_cast<std::size_t>(std::ranges::min_element(loads_) - loads_.begin());
    const double threshold = seconds_({workload::Collective::reduce_scatter, least, chunk * themis_threshold});
    if (std::ranges::max(loads_) - loads_[least] >= threshold)
      std::ranges::stable_sort(axes, {}, [&](std::size_t axis) { return loads_[axis]; });
    return axes;
  }
  void add(const TierLeg& leg) override { loads_[leg.axis] += seconds_(leg); }
  [[nodiscard]] bool splits_last_tier() const override { return true; }

 private:
  std::vector<double> loads_;  // seconds, by axis
  LegSeconds seconds_;
};

}  // namespace

std::unique_ptr<TierOrder> themis_order(std::size_t axes, LegSeconds seconds) {
  return std::make_unique<ThemisOrder>(axes, std::move(seconds));
}

}  // namespace orrery::system
