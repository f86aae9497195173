#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "workload/collective.h"

namespace orrery::system {

// What a chunk does along one axis of its group.
struct TierLeg {
  workload::Collective op;
  std::size_t axis;
  double size;  // each member's input
};

// The order in which the chunks of one plan visit their group's axes.
class TierOrder {
 public:
  virtual ~TierOrder() = default;
  // Called for each chunk in turn, with its size where it is largest. An all-gather takes the answer backwards.
  [[nodiscard]] virtual std::vector<std::size_t> axes_for(double chunk) const = 0;
  // Called for each leg that the chunk is then given.
  virtual void add(const TierLeg& leg) = 0;
  // Whether an all-reduce is a reduce-scatter and an all-gather in its last tier too.
  [[nodiscard]] virtual bool splits_last_tier() const = 0;
};

// How many seconds a leg keeps each member's links busy.
using LegSeconds = std::function<double(const TierLeg&)>;

std::unique_ptr<TierOrder> fixed_order(std::size_t axes);
std::unique_ptr<TierOrder> themis_order(std::size_t axes, LegSeconds seconds);

}  // namespace orrery::system
