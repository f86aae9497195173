#pragma once

#include <chrono>

#include "study/search/search.h"

namespace orrery::study {

// Tells the watch how a search is going, and tells the search when to end.
class Pacer {
 public:
  Pacer(const Watch& watch, const SearchLimits& limits) : watch_(watch), limits_(limits) {}

  // For work before the main phase. It refers to this object.
  [[nodiscard]] Progress early_phase(std::string activity) {
    return [this, hook = watch_.early_phase(std::move(activity))](double done) { return hook(done) && !is_at_limit(); };
  }
  void begin_main_phase() { hook_ = watch_.main_phase("searching"); }

  // In the main phase, whether the work may go on. Now and then, it reports `share_done()`.
  template <class Share>
  bool goes_on(const Share& share_done) {
    constexpr std::chrono::milliseconds between_reports{100};
    if (is_at_limit()) return false;
    if (Clock::now() < next_report_) return true;
    next_report_ = Clock::now() + between_reports;
    done_ = std::max(done_, share_done());
    return hook_(done_);
  }

  // Whether it was a limit that ended the work.
  [[nodiscard]] bool has_met_limit() const { return has_met_limit_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_at_limit() {
    const bool is_late =
        limits_.time && std::chrono::duration<double>(Clock::now() - start_).count() >= limits_.time->seconds();
    has_met_limit_ = is_late || (limits_.interrupted != nullptr && *limits_.interrupted);
    return has_met_limit_;
  }

  const Watch& watch_;
  const SearchLimits& limits_;
  Progress hook_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_report_ = start_;
  double done_ = 0;
  bool has_met_limit_ = false;
};

}  // namespace orrery::study
