#pragma once

#include <functional>

#include "workload/job.h"

namespace orrery::test::grid {

// Ranks form a grid. Each has a group along either axis, the whole cluster, and channels round its column.
constexpr SlotId row = SlotId::at(0);
constexpr SlotId column = SlotId::at(1);
constexpr SlotId everyone = SlotId::at(2);
constexpr SlotId to_right = SlotId::at(3);
constexpr SlotId from_left = SlotId::at(4);

// Few distinct sizes and times, so that many events fall on the same instant. Programs of one seed have the same
// collectives in the same order; `variant` changes compute times and all-to-all sizes.
workload::Program random_program(std::uint64_t seed, int variant, bool has_roots = true);

// Lists the grid's groups and channels, and gives each rank its program.
workload::Job listed_job(int width, int height, const std::function<workload::Program(Rank)>& program_of);

}  // namespace orrery::test::grid
