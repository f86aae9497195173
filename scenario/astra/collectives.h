#pragma once

#include <vector>

#include "scenario/astra/astra.h"
#include "scenario/astra/config_file.h"

namespace orrery::scenario::astra {

// `system.collectives`, from the system file. `dimensions` are the network's.
Value translate_collectives(ConfigFile& system, const Flags& flags, const std::vector<int>& dimensions,
                            Warnings& warnings);

}  // namespace orrery::scenario::astra
