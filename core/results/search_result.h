#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/result.h"

namespace orrery {

struct Winner {
  Value choices;  // a map from each key that was varied, and `case`, to its value
  std::optional<double> cost;
  Result result;
};

struct SearchResult {
  std::vector<Winner> best;   // the fastest first
  std::vector<Winner> front;  // those that no other beats in both time and cost, the fastest first

  // Each candidate counts once.
  std::size_t invalid = 0;      // no such layout can be, or it is the same job as another
  std::size_t over_budget = 0;  // in cost or power
  std::size_t too_large = 0;    // its bound on memory rules it out
  std::size_t too_slow = 0;     // its bound on time does
  std::size_t evaluated = 0;    // simulated

  std::vector<Warning> warnings;

  [[nodiscard]] std::size_t candidates() const { return invalid + over_budget + too_large + too_slow + evaluated; }
};

}  // namespace orrery
