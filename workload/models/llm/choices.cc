#include "workload/models/llm/choices.h"

#include <algorithm>
#include <numeric>

namespace orrery::workload::llm {
namespace {

constexpr int shortest_context_slice = 4096;  // tokens; with fewer, attention is too short to hide the ring
constexpr int largest_micro_batch = 32;
constexpr int most_virtual_stages = 16;

Choice choice(const char* key, const std::vector<int>& values) {
  return {std::string("workload.") + key, {values.begin(), values.end()}};
}

// Those that some pipeline turns into chunks of equal size, give or take the embedding and the output layer.
std::vector<int> virtual_stage_counts(int layers, const std::vector<int>& pipelines) {
  std::vector<int> counts{1};
  for (int count = 2; count <= most_virtual_stages; ++count) {
    const auto suits = [&](int stages) {
      return stages > 1 && (layers % (stages * count) == 0 || (layers + 2) % (stages * count) == 0);
    };
    if (std::ranges::any_of(pipelines, suits)) counts.push_back(count);
  }
  return counts;
}

}  // namespace

std::vector<Choice> layout_choices(const Settings& settings, const Cluster& cluster) {
  const Model& model = settings.model;
  const int ranks = cluster.accelerators;
  const int domain = cluster.domain;
  const std::vector<int> pipelines = divisors(ranks, model.layers);
  const int most_context = std::max(1, settings.sequence_length / shortest_context_slice);
  std::vector<Choice> choices{
      choice("parallel.tensor", divisors(std::gcd(model.heads, ranks), std::max(domain, 8))),
      choice("parallel.pipeline", pipelines),
      choice("parallel.virtual_stages", virtual_stage_counts(model.layers, pipelines)),
      choice("parallel.context", divisors(std::gcd(settings.sequence_length, ranks), most_context)),
      choice("parallel.zero", {0, 1, 2, 3}),
      choice("batch.micro", divisors(settings.global_batch.value_or(largest_micro_batch), largest_micro_batch)),
      {"workload.parallel.sequence", {false, true}},
      {"workload.recompute", {"none", "selective", "full"}}};
  if (model.experts > 0) choices.push_back(choice("parallel.expert", divisors(std::gcd(model.experts, ranks), ranks)));
  return choices;
}

std::vector<std::string> idle_layout_keys(const Settings& settings, int accelerators) {
  const Parallel& parallel = settings.parallel;
  const bool has_one_copy =
      std::int64_t{parallel.tensor} * parallel.pipeline == accelerators && !parallel.expert_tensor;
  std::vector<std::string> keys;
  if (parallel.tensor == 1) keys.emplace_back("workload.parallel.sequence");
  if (parallel.pipeline == 1) keys.emplace_back("workload.parallel.virtual_stages");
  if (has_one_copy) keys.emplace_back("workload.parallel.zero");
  if (settings.forward_only) keys.emplace_back("workload.recompute");
  return keys;
}

}  // namespace orrery::workload::llm
