#include "cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <system_error>

namespace orrery::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

void print_error(std::string_view text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

void print_warnings(std::span<const Warning> warnings) {
  for (const Warning& warning : warnings) print_error("warning: " + warning.message + "\n");
}

ProgressBar::ProgressBar() {
  if (isatty(STDERR_FILENO) != 0) drawer_ = std::jthread([this](const std::stop_token& stop) { draw_until(stop); });
}

api::Watch ProgressBar::watch() {
  return {.status = [this](std::string_view activity, double done) { update(activity, done); }};
}

void ProgressBar::update(std::string_view activity, double done) {
  const std::scoped_lock lock(mutex_);
  if (activity != activity_ || done_ == 0) measured_from_ = Clock::now();
  activity_ = activity;
  done_ = std::clamp(done, 0.0, 1.0);
}

std::string ProgressBar::line() const {
  constexpr int width = 24;
  const auto since = [](Clock::time_point when) { return std::chrono::duration<double>(Clock::now() - when).count(); };
  const std::scoped_lock lock(mutex_);
  if (done_ == 0) return fmt::format("{}, {:.0f} s so far", activity_, since(start_));
  const std::string bar(static_cast<std::size_t>(done_ * width), '#');
  const double left = since(measured_from_) * (1 - done_) / done_;
  return fmt::format("{} [{:<{}}] {:.0f}%, {:.0f} s left", activity_, bar, width, 100 * done_, left);
}

void ProgressBar::draw_until(const std::stop_token& stop) const {
  using namespace std::chrono_literals;
  const std::string clear_line = "\r\033[K";
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never_told;
  const auto pause = [&](std::chrono::milliseconds time) {
    return !never_told.wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
  };
  if (!pause(1s)) return;
  do {
    print_error(clear_line + line());
  } while (pause(200ms));
  print_error(clear_line);
}

}  // namespace orrery::cli
