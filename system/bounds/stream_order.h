#pragma once

#include <vector>

#include "workload/program.h"

namespace orrery::system {

// What follows from those of a program's streams in which each operation waits for the one before it.
struct StreamOrder {
  explicit StreamOrder(const workload::Program& program);

  // What such a stream has taken and not given back at some point, less all that other operations ever give back.
  Bytes least_memory;
  // The channels whose sends, or receives, are not all on one such stream. Timing decides which of those match.
  std::vector<SlotId> unordered_channels;
};

}  // namespace orrery::system
