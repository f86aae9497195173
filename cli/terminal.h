#pragma once

#include <chrono>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <thread>

#include "api/commands.h"
#include "core/error.h"

namespace orrery::cli {

// To standard output. Throws if it cannot all be written.
void print(std::string_view text);
void print_error(std::string_view text);
void print_warnings(std::span<const Warning> warnings);

// If standard error is a terminal, shows there what the work is doing, from its first second on: with the share done
// and the time left in a phase that can tell, and otherwise with the time so far.
class ProgressBar {
 public:
  ProgressBar();
  // It refers to this object.
  api::Watch watch();

 private:
  using Clock = std::chrono::steady_clock;

  void update(std::string_view activity, double done);
  [[nodiscard]] std::string line() const;
  void draw_until(const std::stop_token& stop) const;

  Clock::time_point start_ = Clock::now();
  mutable std::mutex mutex_;  // guards the next three
  std::string activity_;
  double done_ = 0;
  Clock::time_point measured_from_ = start_;  // what came before the first share, such as routing, sets no pace
  std::jthread drawer_;
};

}  // namespace orrery::cli
