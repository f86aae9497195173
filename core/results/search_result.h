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

  // False if a limit ended the search, and left candidates that could yet be among these.
  bool complete = true;
  std::optional<Time> least_step_time;  // no candidate that fits is faster

  // Each candidate counts once, under the first cause that was found.
  std::size_t invalid = 0;      // no such layout can be, or it is the same job as another
  std::size_t over_budget = 0;  // in cost or power
  std::size_t too_large = 0;    // its bound on memory rules it out
  std::size_t too_slow = 0;     // its bound on time does
  std::size_t evaluated = 0;    // simulated
  std::size_t unexplored = 0;   // left when the search was ended

  std::vector<Warning> warnings;

  [[nodiscard]] std::size_t candidates() const {
    return invalid + over_budget + too_large + too_slow + evaluated + unexplored;
  }
};

}  // namespace orrery
