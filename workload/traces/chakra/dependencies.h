#pragma once

#include <utility>
#include <vector>

#include "core/ids.h"
#include "workload/traces/chakra/node.h"

namespace orrery::workload::chakra {

using Edge = std::pair<Index, Index>;  // parent, child

// A trace's graph, with nodes numbered in order of id.
struct Dependencies {
  std::vector<Index> nodes;  // each one's place in the file
  std::vector<Edge> edges;
  std::size_t dropped = 0;
};

// PyTorch's control parents are call-stack parents, so they can name no node or close a cycle. Control edges that
// dangle, or whose ends lie in one strongly connected component, are dropped. Either fault in data edges is an error.
Dependencies find_dependencies(const std::vector<Node>& nodes);

}  // namespace orrery::workload::chakra
