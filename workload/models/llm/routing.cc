#include "workload/models/llm/routing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "core/error.h"
#include "core/hash.h"
#include "workload/models/llm/load_file.h"

namespace orrery::workload::llm {
namespace {

using Loads = std::vector<double>;

double sum_of(const Loads& loads) { return std::accumulate(loads.begin(), loads.end(), 0.0); }

// A power law in a seeded order. A token picks different experts, so none can draw more than 1 ÷ top_k of the picks:
// the hottest are held to that, and the rest share what is left.
Loads power_law(const Model& model, const Routing& routing) {
  Loads loads(static_cast<std::size_t>(model.experts));
  for (std::size_t i = 0; i < loads.size(); ++i) loads[i] = std::pow(static_cast<double>(i + 1), -routing.skew);
  for (int full = model.top_k - 1; full > 0; --full) {
    const double rest = std::accumulate(loads.begin() + full, loads.end(), 0.0);
    const double ceiling = rest / (model.top_k - full);
    if (loads[static_cast<std::size_t>(full - 1)] <= ceiling) continue;
    std::fill_n(loads.begin(), full, ceiling);
    break;
  }
  for (std::size_t i = loads.size(); i > 1; --i) std::swap(loads[i - 1], loads[hash_of(routing.seed, i) % i]);
  return loads;
}

// Each further copy goes to the expert whose copies are busiest, and its tokens are split evenly between them.
Loads with_copies(const Loads& experts, int copies) {
  std::priority_queue<std::pair<double, int>> busiest;
  for (const double load : experts) busiest.emplace(load, 1);
  for (int i = 0; i < copies; ++i) {
    const auto [load, count] = busiest.top();
    busiest.pop();
    busiest.emplace(load * count / (count + 1), count + 1);
  }
  Loads split;
  for (; !busiest.empty(); busiest.pop()) {
    const auto [load, count] = busiest.top();
    split.insert(split.end(), static_cast<std::size_t>(count), load);
  }
  return split;
}

// The hottest first, each to the least busy rank that has room.
Loads balanced(Loads experts, int ranks) {
  std::ranges::sort(experts, std::greater{});
  const int room = static_cast<int>(experts.size()) / ranks;
  std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> open;
  for (int rank = 0; rank < ranks; ++rank) open.emplace(0, 0);
  Loads full;
  for (const double load : experts) {
    const auto [total, held] = open.top();
    open.pop();
    if (held + 1 == room) {
      full.push_back(total + load);
    } else {
      open.emplace(total + load, held + 1);
    }
  }
  return full;
}

Loads in_place(const Loads& experts, int ranks) {
  Loads totals(static_cast<std::size_t>(ranks));
  for (std::size_t i = 0; i < experts.size(); ++i) totals[i / (experts.size() / totals.size())] += experts[i];
  return totals;
}

}  // namespace

ExpertLoad expert_load(const Settings& settings, const Layout& layout) {
  const Model& model = settings.model;
  const Routing& routing = settings.routing;
  ExpertLoad result;
  if (model.expert_layers() == 0) return result;
  const bool duplicates = routing.rebalance == Routing::Rebalance::duplicate && layout.expert > 1;
  result.copies = duplicates ? routing.spares : 0;
  result.experts = model.experts / layout.expert + result.copies;
  result.layers = routing.load.text.empty()
                      ? std::vector<Loads>{power_law(model, routing)}
                      : read_expert_loads(routing.load.text, model.experts, model.expert_layers());
  result.imbalance = 0;
  const auto layers = static_cast<double>(result.layers.size());
  for (Loads& loads : result.layers) {
    const double mean = sum_of(loads) / model.experts;
    for (double& load : loads) load /= mean;
    if (duplicates) loads = with_copies(loads, result.copies * layout.expert);
    if (const std::optional<double> capacity = routing.capacity_factor) {
      for (double& load : loads) {
        result.dropped += std::max(0.0, load - *capacity) / model.experts / layers;
        load = routing.pad ? *capacity : std::min(load, *capacity);
      }
    }
    loads =
        routing.rebalance == Routing::Rebalance::none ? in_place(loads, layout.expert) : balanced(loads, layout.expert);
    for (double& load : loads) load = load * layout.expert / model.experts;
    result.imbalance += std::ranges::max(loads) * layout.expert / sum_of(loads) / layers;
  }
  return result;
}

}  // namespace orrery::workload::llm
