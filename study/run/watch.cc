#include "study/run/watch.h"

#include <algorithm>

#include "core/error.h"

namespace orrery::study {

void Watch::announce(std::string_view activity) const {
  if (status) status(activity, 0);
}

Progress Watch::early_phase(std::string activity) const {
  announce(activity);
  return [this, name = std::move(activity)](double done) {
    if (status) status(name, done);
    return !progress || progress(0);
  };
}

Progress Watch::main_phase(std::string activity) const {
  announce(activity);
  return [this, name = std::move(activity)](double done) {
    if (status) status(name, done);
    return !progress || progress(done);
  };
}

bool StepCounter::report(double share_of_step) const {
  const double done = (static_cast<double>(finished_) + share_of_step) / static_cast<double>(steps_);
  return !progress_ || progress_(std::min(done, 1.0));
}

void StepCounter::check_for_stop() const {
  if (!report(0)) throw Stopped();
}

void StepCounter::finish_step() {
  ++finished_;
  check_for_stop();
}

Progress StepCounter::within_step() const {
  return [this](double done) { return report(done); };
}

}  // namespace orrery::study
