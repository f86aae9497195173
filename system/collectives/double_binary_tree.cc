// Two binary trees, in which the inner ranks of one are leaves of the other, each carry half the buffer (Sanders, Speck
// and Träff, 2009). An all-reduce adds on the way up and copies on the way down, all of it pipelined.

#include "system/collectives/algorithms.h"

namespace orrery::system {
namespace {

using network::Pairs;

// The in-order tree over 1 to n: a number's height is its count of trailing zeros, so odd numbers are the leaves.
int child(int parent, int side, int ranks) {
  for (int step = (parent & -parent) / 2; step > 0; step /= 2) {
    if (parent + side * step <= ranks) return parent + side * step;
  }
  return 0;
}

// The links of both trees by depth, from parent to child. The second tree is the first, moved on by one rank.
std::vector<Pairs> levels(int ranks) {
  int root = 1;
  while (2 * root <= ranks) root *= 2;
  std::vector<Pairs> links;
  for (std::vector<int> parents{root};;) {
    std::vector<int> children;
    Pairs level;
    for (const int parent : parents) {
      for (const int next : {child(parent, -1, ranks), child(parent, 1, ranks)}) {
        if (next == 0) continue;
        children.push_back(next);
        level.list.emplace_back(parent - 1, next - 1);
        level.list.emplace_back(parent % ranks, next % ranks);
      }
    }
    if (children.empty()) return links;
    links.push_back(std::move(level));
    parents = std::move(children);
  }
}

}  // namespace

std::optional<Schedule> double_binary_tree(const Request& request) {
  if (request.op != Collective::all_reduce && request.op != Collective::barrier) return std::nullopt;
  const std::vector<Pairs> down = levels(request.ranks);
  std::vector<Pairs> hops(down.rbegin(), down.rend());
  for (Pairs& hop : hops) {
    for (auto& [from, to] : hop.list) std::swap(from, to);
  }
  hops.insert(hops.end(), down.begin(), down.end());
  return pipeline(hops, request.op == Collective::barrier ? 0 : request.size / 2, down.size());
}

}  // namespace orrery::system
