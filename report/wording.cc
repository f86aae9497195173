#include "report/wording.h"

#include <fmt/core.h>

#include <cmath>

#include "core/text.h"

namespace orrery::report {
namespace {

constexpr std::size_t label_width = 38;
constexpr double bar_width = 20;

std::string copies(std::int64_t count) { return count > 1 ? fmt::format(" (×{})", with_commas(count)) : ""; }

}  // namespace

double share(Time part, Time whole) { return whole.ps > 0 ? part.seconds() / whole.seconds() : 0; }

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string change(Time before, Time after) {
  if (before == after) return "no change";
  const double points = 100 * share(after - before, before);
  return fmt::format("{:+.{}f}%", points, std::abs(points) < 0.1 ? 2 : 1);
}

std::string printable(std::string_view text, std::size_t width) {
  std::string shown;
  std::size_t characters = 0;
  std::size_t cut = 0;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    if ((code & 0xc0) != 0x80) {  // the first byte of a UTF-8 character
      if (characters + 3 == width) cut = shown.size();
      ++characters;
      if (characters > width) return shown.substr(0, cut) + "...";
    }
    shown += code < 0x20 || code == 0x7f ? ' ' : byte;
  }
  return shown;
}

std::string share_line(std::string_view label, Time part, Time whole) {
  const std::string bar(static_cast<std::size_t>(std::lround(share(part, whole) * bar_width)), '#');
  return fmt::format("  {:<{}}{:>10}{:>8}{}{}\n", printable(label, label_width), label_width, rounded(part),
                     percent(share(part, whole)), bar.empty() ? "" : "  ", bar);
}

std::string heading(const Result& result) {
  return fmt::format("{}, on {}", printable(result.title, 200), counted(result.accelerators, "accelerator"));
}

std::string verdict(const Result& result, const CriticalPath& path) {
  constexpr const char* causes[] = {"compute", "communication", "remote memory", "the host"};
  for (const PathTotal& part : path.by_activity) {
    if (part.activity != path.bound || path.bound == Activity::idle) continue;
    return fmt::format("The step is bound by {}: {} of the critical path.",
                       causes[static_cast<std::size_t>(path.bound)], percent(share(part.time, result.step_time)));
  }
  return "The step holds no work that takes time.";
}

std::string wait_name(const Wait& wait) {
  return fmt::format("rank {}{} waits for rank {} in {} ({})", wait.rank, copies(wait.ranks), wait.peer, wait.operation,
                     wait.group);
}

std::string link_name(const LinkUse& link) {
  return fmt::format("{}: {} to {}{}", link.tier, link.from, link.to, copies(link.links));
}

std::string_view short_name(std::string_view name) {
  for (const std::string_view prefix : {"autograd::engine::evaluate_function: ", "void "}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

std::vector<PathTotal> leading(std::span<const PathTotal> parts, std::size_t most) {
  if (parts.size() <= most + 1) return {parts.begin(), parts.end()};
  std::vector<PathTotal> shown(parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(most));
  PathTotal rest{counted(std::ssize(parts.subspan(most)), "other"), Activity::idle};
  for (const PathTotal& part : parts.subspan(most)) {
    rest.time += part.time;
    rest.count += part.count;
  }
  shown.push_back(rest);
  return shown;
}

}  // namespace orrery::report
