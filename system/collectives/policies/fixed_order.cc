// Every chunk goes from the innermost tier out.

#include <numeric>

#include "system/collectives/policies/tier_order.h"

namespace orrery::system {
namespace {

class FixedOrder final : public TierOrder {
 public:
  explicit FixedOrder(std::size_t axes) : axes_(axes) { std::iota(axes_.begin(), axes_.end(), 0); }

  [[nodiscard]] std::vector<std::size_t> axes_for(double /*chunk*/) const override { return axes_; }
  void add(const TierLeg& /*leg*/) override {}
  [[nodiscard]] bool splits_last_tier() const override { return false; }

 private:
  std::vector<std::size_t> axes_;
};

}  // namespace

std::unique_ptr<TierOrder> fixed_order(std::size_t axes) { return std::make_unique<FixedOrder>(axes); }

}  // namespace orrery::system
