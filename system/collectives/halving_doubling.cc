// Algorithms of log2 n steps (Thakur, Rabenseifner and Gropp, 2005). Where n is not a power of two, Bruck's shifts take
// the place of exchanges, and move the same number of bytes.

#include <algorithm>
#include <bit>

#include "system/collectives/algorithms.h"

namespace orrery::system {
namespace {

using network::Exchange;
using network::Shift;

network::Traffic partners(int ranks, Exchange if_power_of_two, Shift otherwise) {
  if (std::has_single_bit(static_cast<unsigned>(ranks))) return {{if_power_of_two}};
  return {{otherwise}};
}

// Each rank sends all that it holds, so that what it holds doubles. The largest message goes to the nearest partner.
Schedule doubling(int ranks, double slice) {
  Schedule schedule;
  for (int held = 1; held < ranks; held *= 2) {
    schedule.push_back({.traffic = partners(ranks, Exchange{ranks / held / 2}, Shift{held}),
                        .bytes = slice * std::min(held, ranks - held)});
  }
  return schedule;
}

// In step k, a rank sends on each slice whose distance to go has bit k set.
Schedule by_bits(int ranks, double slice) {
  Schedule schedule;
  for (int bit = 1; bit < ranks; bit *= 2) {
    const int slices = ranks / (2 * bit) * bit + std::max(0, ranks % (2 * bit) - bit);
    schedule.push_back({.traffic = partners(ranks, Exchange{bit}, Shift{bit}), .bytes = slice * slices});
  }
  return schedule;
}

// A binomial tree: each holder hands over to the rank half its range away. With `splits`, only that half's slices go.
Schedule binomial(int ranks, int root, double bytes, bool splits) {
  Schedule schedule;
  for (auto half = static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks - 1))); half > 0; half /= 2) {
    Step step{.traffic = {}, .bytes = splits ? bytes * half : bytes};
    for (int holder = 0; holder + half < ranks; holder += 2 * half) {
      const double weight = splits ? 1.0 * std::min(half, ranks - holder - half) / half : 1;
      if (step.traffic.empty() || weight < 1) step.traffic.push_back({.pattern = network::Pairs{}, .weight = weight});
      std::get<network::Pairs>(step.traffic.back().pattern)
          .list.emplace_back((root + holder) % ranks, (root + holder + half) % ranks);
    }
    schedule.push_back(std::move(step));
  }
  return schedule;
}

}  // namespace

std::optional<Schedule> halving_doubling(const Request& request) {
  const int n = request.ranks;
  const double slice = request.size / n;
  switch (request.op) {
    case Collective::reduce_scatter: return backwards(doubling(n, slice), true);
    case Collective::all_gather: return doubling(n, request.size);
    case Collective::all_reduce: return then(backwards(doubling(n, slice), true), doubling(n, slice));
    case Collective::all_to_all: return by_bits(n, slice);
    case Collective::barrier: return doubling(n, 0);
    case Collective::broadcast: return binomial(n, request.root, request.size, false);
    case Collective::scatter: return binomial(n, request.root, slice, true);
    case Collective::reduce: return backwards(binomial(n, request.root, request.size, false), true);
    case Collective::gather: return backwards(binomial(n, request.root, request.size, true), false);
    default: return std::nullopt;
  }
}

}  // namespace orrery::system
