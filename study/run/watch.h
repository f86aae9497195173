#pragma once

// How long work tells its caller what it is doing, and how its caller stops it.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "core/progress.h"

namespace orrery::study {

// Called with a phase of the work, such as "simulating", and the share of that phase that is done. The share stays at 0
// in a phase that cannot tell.
using Status = std::function<void(std::string_view activity, double done)>;

// Either hook may be empty. `progress` hears only of the main phase, and gets 0 before it, so its share never falls.
struct Watch {
  Progress progress{};
  Status status{};

  // Says that a phase has begun which can neither tell how far it is nor stop.
  void announce(std::string_view activity) const;
  // Each announces a phase, and returns the hook for it, which is never empty and refers to this object.
  [[nodiscard]] Progress early_phase(std::string activity) const;
  [[nodiscard]] Progress main_phase(std::string activity) const;
};

// Reports work that comes in steps of about equal length. Its functions throw Stopped if the hook asks for that.
class StepCounter {
 public:
  StepCounter(Progress progress, std::size_t steps) : progress_(std::move(progress)), steps_(steps) {}

  void check_for_stop() const;
  void finish_step();
  // The hook for the work of the present step. It refers to this object.
  [[nodiscard]] Progress within_step() const;

 private:
  [[nodiscard]] bool report(double share_of_step) const;

  Progress progress_;
  std::size_t steps_;
  std::size_t finished_ = 0;
};

}  // namespace orrery::study
