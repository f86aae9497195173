#pragma once

#include <optional>

#include "scenario/space.h"

namespace orrery::scenario {

// A scenario's `search` section.
struct SearchSettings {
  Space vary;
  bool layouts = true;
  int keep = 5;
  std::optional<double> max_cost;
  std::optional<double> max_watts;

  static SearchSettings read(const Value& section);
};

void declare(Fields& fields, SearchSettings& settings);

}  // namespace orrery::scenario
