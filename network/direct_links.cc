#include "network/direct_links.h"

#include <algorithm>
#include <set>

#include "core/hash.h"

namespace orrery::network {
namespace {

constexpr int most_cycles = 16;
constexpr int most_ring_bandwidths = 4;
constexpr int most_attempts = 1024;
constexpr std::int64_t most_moves = 1 << 19;

// Takes cycles through every vertex out of a graph, one after another.
class CycleSearch {
 public:
  // A link has room for as many cycles as `per_cycle` goes into its bandwidth.
  CycleSearch(int vertices, const LinkBandwidths& links, Bandwidth per_cycle) : whole_(static_cast<Index>(vertices)) {
    for (const auto& [ends, bandwidth] : links) {
      const double room = bandwidth.bytes_per_second / per_cycle.bytes_per_second * (1 + 1e-9);
      if (room < 1) continue;
      const auto cycles = static_cast<int>(std::min<double>(room, most_cycles));
      whole_[static_cast<Index>(ends.first)][ends.second] = cycles;
      whole_[static_cast<Index>(ends.second)][ends.first] = cycles;
    }
  }

  // One cycle can stand in the way of the next, so each attempt makes other choices.
  std::vector<std::vector<int>> most() {
    std::vector<std::vector<int>> best;
    const std::size_t possible = possible_cycles();
    for (int attempt = 0; attempt < most_attempts && best.size() < possible && moves_ < most_moves; ++attempt) {
      room_ = whole_;
      std::vector<std::vector<int>> cycles;
      while (cycles.size() < possible && find_cycle()) {
        for (std::size_t i = 0; i < path_.size(); ++i) take_link(path_[i], path_[(i + 1) % path_.size()]);
        cycles.push_back(path_);
      }
      if (cycles.size() > best.size()) best = std::move(cycles);
    }
    return best;
  }

 private:
  using Room = std::vector<std::map<int, int>>;  // by vertex and neighbour

  // A cycle takes two of each vertex's links, to different neighbours.
  [[nodiscard]] std::size_t possible_cycles() const {
    int possible = most_cycles;
    for (const std::map<int, int>& neighbours : whole_) {
      int total = 0;
      int widest = 0;
      for (const auto& [neighbour, room] : neighbours) {
        total += room;
        widest = std::max(widest, room);
      }
      possible = std::min({possible, total / 2, total - widest});
    }
    return static_cast<std::size_t>(possible);
  }

  void take_link(int a, int b) {
    for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
      std::map<int, int>& neighbours = room_[static_cast<Index>(from)];
      --neighbours[to];
      if (neighbours[to] == 0) neighbours.erase(to);
    }
  }

  // Grows a path from its end. Where the end has no free neighbour, it is joined to one on the path, and the part
  // beyond that is turned round, which gives the path a new end (Pósa, 1976). Leaves the cycle in `path_`.
  bool find_cycle() {
    constexpr std::size_t moves_per_vertex = 32;
    std::vector<bool> is_on_path(room_.size());
    is_on_path[0] = true;
    path_.assign(1, 0);
    std::vector<int> choices;
    for (std::size_t move = 0; move < moves_per_vertex * room_.size() && moves_ < most_moves; ++move) {
      const std::map<int, int>& neighbours = room_[static_cast<Index>(path_.back())];
      if (neighbours.empty()) return false;
      if (path_.size() == room_.size() && neighbours.contains(path_.front())) return true;
      // A link is as likely to be taken as it has room.
      choices.clear();
      for (const bool on_path : {false, true}) {
        if (!choices.empty()) break;
        for (const auto& [vertex, room] : neighbours) {
          if (is_on_path[static_cast<Index>(vertex)] == on_path)
            choices.insert(choices.end(), static_cast<Index>(room), vertex);
        }
      }
      ++moves_;
      const int next = choices[hash_of(moves_) % choices.size()];
      if (is_on_path[static_cast<Index>(next)]) {
        std::reverse(std::ranges::find(path_, next) + 1, path_.end());
      } else {
        is_on_path[static_cast<Index>(next)] = true;
        path_.push_back(next);
      }
    }
    return false;
  }

  Room whole_;
  Room room_;
  std::vector<int> path_;
  std::int64_t moves_ = 0;
};

}  // namespace

DirectLinks::DirectLinks(int ports, const std::vector<GraphEdge>& edges) : neighbours_(static_cast<Index>(ports)) {
  for (const GraphEdge& edge : edges) {
    const auto [from, to] = edge.ends;
    if (from != to && from < ports && to < ports)
      neighbours_[static_cast<Index>(from)][to].bytes_per_second += edge.link.bandwidth.bytes_per_second;
  }
}

bool DirectLinks::has_links(int stride, int length, int offset) const {
  for (int port = 0; port < std::ssize(neighbours_); ++port) {
    if (port / stride % length + offset < length && !neighbours(port).contains(port + offset * stride)) return false;
  }
  return true;
}

std::vector<Level> DirectLinks::axes(int below, int unit) const {
  const auto ports = std::ssize(neighbours_);
  std::vector<Level> levels;
  std::int64_t expected_links = 0;
  for (int stride = below; stride < unit; stride *= levels.back().size) {
    int length = unit / stride;
    while (length > 1 && (unit / stride % length != 0 || !has_links(stride, length, 1))) --length;
    if (length == 1) return {};
    int reach = 1;
    while (reach + 1 < length && has_links(stride, length, reach + 1)) ++reach;
    std::int64_t per_row = length - 1;
    Wiring wiring = Wiring::line;
    if (reach == length - 1 && length == unit / below) {
      per_row = std::int64_t{length} * (length - 1) / 2;
      wiring = Wiring::full;
    } else if (length > 2 && has_links(stride, length, length - 1)) {
      per_row = length;
      wiring = Wiring::ring;
    }
    levels.push_back({.size = length, .wiring = wiring});
    expected_links += ports / length * per_row;
  }
  std::int64_t links = 0;
  for (int port = 0; port < ports; ++port) {
    for (const auto& [other, bandwidth] : neighbours(port)) {
      if (port < other && port / unit == other / unit && port / below != other / below) ++links;
    }
  }
  return links == expected_links ? levels : std::vector<Level>{};
}

Rings find_rings(int vertices, const LinkBandwidths& links) {
  std::set<Bandwidth> speeds;
  for (const auto& [ends, bandwidth] : links) speeds.insert(bandwidth);
  const std::vector<Bandwidth> sorted(speeds.begin(), speeds.end());
  const std::size_t tries = std::min<std::size_t>(sorted.size(), most_ring_bandwidths);
  Rings best;
  for (std::size_t i = 0; i < tries; ++i) {
    // From the slowest link's bandwidth to the fastest's.
    Rings rings{sorted[tries == 1 ? 0 : i * (sorted.size() - 1) / (tries - 1)]};
    for (const std::vector<int>& cycle : CycleSearch(vertices, links, rings.bandwidth).most()) {
      rings.orders.push_back(cycle);
      rings.orders.emplace_back(cycle.rbegin(), cycle.rend());
    }
    const auto carried = [](const Rings& some) { return some.bandwidth * static_cast<double>(some.orders.size()); };
    if (carried(rings) > carried(best)) best = std::move(rings);
  }
  return best;
}

}  // namespace orrery::network
