#pragma once

#include <vector>

#include "workload/traces/chakra/chakra.h"
#include "workload/traces/chakra/node.h"
#include "workload/traces/chakra/slots.h"

namespace orrery::workload::chakra {

// A trace as a program with three lanes: host, compute, and all else but receives. One that Orrery wrote names its own.
// `path` is for warnings.
Program to_program(const std::vector<Node>& nodes, const std::vector<Use>& uses, const Chakra& settings,
                   const std::string& path, Warnings& warnings);

}  // namespace orrery::workload::chakra
