#pragma once

#include "system/settings.h"
#include "workload/models/dlrm/memory.h"

namespace orrery::study::sharding {

using namespace workload::dlrm;  // NOLINT(google-build-using-namespace): this folder plans what that one describes

// The ranks that a host runs, which are fewer than its accelerators if the placement leaves some idle.
int ranks_on_a_host(const system::Settings& system);

// The hosts and replica groups that the settings make of so many accelerators.
Layout layout_on(const Settings& settings, const system::Settings& system, int accelerators);

// The memory of a system's devices and hosts, as places for tables.
MemoryTiers memory_tiers(const system::Settings& system, int accelerators);

}  // namespace orrery::study::sharding
