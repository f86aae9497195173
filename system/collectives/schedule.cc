#include <algorithm>

#include "system/collectives/algorithms.h"

namespace orrery::system {

Schedule then(Schedule first, const Schedule& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Schedule backwards(Schedule schedule, bool reduces) {
  std::ranges::reverse(schedule);
  for (Step& step : schedule) {
    step.reduces = reduces;
    for (network::Part& part : step.traffic) {
      if (auto* shift = std::get_if<network::Shift>(&part.pattern)) shift->by = -shift->by;
      if (auto* pairs = std::get_if<network::Pairs>(&part.pattern)) {
        for (auto& [from, to] : pairs->list) std::swap(from, to);
      }
    }
  }
  return schedule;
}

void average_along(std::vector<double>& weights, network::Dimension dimension) {
  network::for_each_set(
      {network::Everyone{}, dimension}, static_cast<int>(weights.size()), [&](int first, int stride, int size) {
        const auto at = [&](int i) -> double& { return weights[static_cast<Index>(first + i * stride)]; };
        double sum = 0;
        for (int i = 0; i < size; ++i) sum += at(i);
        for (int i = 0; i < size; ++i) at(i) = sum / size;
      });
}

// Hop s carries piece p in round s + p.
Schedule pipeline(const std::vector<network::Pairs>& hops, double bytes, std::size_t reducing) {
  constexpr double smallest_piece = 256 << 10;
  constexpr double most_pieces = 128;
  const auto pieces = static_cast<std::size_t>(std::clamp(bytes / smallest_piece, 1.0, most_pieces));
  Schedule schedule;
  for (std::size_t round = 0; round + 1 < hops.size() + pieces; ++round) {
    if (round >= hops.size() && round < pieces) {  // every hop is still busy
      ++schedule.back().repeat;
      continue;
    }
    const std::size_t first = round < pieces ? 0 : round - pieces + 1;
    network::Pairs busy;
    for (std::size_t hop = first; hop <= round && hop < hops.size(); ++hop) {
      busy.list.insert(busy.list.end(), hops[hop].list.begin(), hops[hop].list.end());
    }
    schedule.push_back(
        {.traffic = {{std::move(busy)}}, .bytes = bytes / static_cast<double>(pieces), .reduces = first < reducing});
  }
  return schedule;
}

}  // namespace orrery::system
