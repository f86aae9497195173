#pragma once

#include <cstdint>

#include "workload/job.h"

namespace orrery::workload {

[[nodiscard]] bool has_blocks(const Job& job);

// Where each operation would start in the program if its blocks were written out. One more entry gives the total.
std::vector<std::uint64_t> expanded_places(const Program& program);

// The same work, with an operation for each task of each run of a block. A phase's work comes before its collective.
// Throws an InputError if that would pass the limit on operations.
Program expand_blocks(const Program& program);
Job expand_blocks(Job job);

}  // namespace orrery::workload
