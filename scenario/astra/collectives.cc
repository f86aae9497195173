#include "scenario/astra/collectives.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "core/text.h"

namespace orrery::scenario::astra {
namespace {

constexpr Time usual_endpoint_delay = 10_ns;

struct Implementation {
  std::vector<std::string> algorithms;
  bool is_flat = false;
};

Implementation read_implementation(ConfigFile& system, const std::string& key, const std::vector<std::string>& listed) {
  static const std::vector<std::string> theirs{
      "ring", "direct", "halvingDoubling", "oneRing", "oneDirect", "oneHalvingDoubling", "doubleBinaryTree"};
  static const std::vector<std::string> ours{"ring",   "direct",           "halving_doubling",  "ring",
                                             "direct", "halving_doubling", "double_binary_tree"};
  Implementation implementation;
  for (const std::string& name : listed) {
    const bool has_window = lower_case(name).find("direct") != std::string::npos;
    const std::size_t stem = has_window ? name.find_last_not_of("0123456789") + 1 : name.size();
    const std::size_t index = system.one_of(key, name.substr(0, stem), theirs);
    implementation.algorithms.push_back(ours[index] + name.substr(stem));
    if (implementation.algorithms.size() == 1) implementation.is_flat = theirs[index].starts_with("one");
  }
  if (implementation.is_flat) implementation.algorithms.resize(1);
  return implementation;
}

// Says where this choice gives another answer than ASTRA-sim's, and replaces what cannot run.
void review(Implementation& chosen, const std::string& op, const std::string& where, std::size_t dimensions,
            bool reductions_cost, Warnings& warnings) {
  if (chosen.is_flat && dimensions > 1) {
    warnings.add("astra_crosses_dimensions",
                 where +
                     " sends messages across dimensions. They pay every hop's latency and the narrowest "
                     "bandwidth, where ASTRA-sim prices the first dimension alone.");
  }
  if (!chosen.is_flat && chosen.algorithms.size() < dimensions) {
    warnings.add(
        "astra_repeats_algorithm",
        fmt::format("{} names {} for {} dimensions. The last is repeated, where ASTRA-sim skips the other dimensions.",
                    where, counted(std::ssize(chosen.algorithms), "algorithm"), dimensions));
  }
  for (std::string& name : chosen.algorithms) {
    if (name == "double_binary_tree" && op != "all_reduce") {
      warnings.add("astra_tree_replaced",
                   where + " is doubleBinaryTree, which only does all-reduce. Halving-doubling is used instead.");
      name = "halving_doubling";
    } else if (name == "double_binary_tree") {
      warnings.add("astra_tree",
                   where + " uses both trees, pipelined, where ASTRA-sim sends a whole chunk through one at a time.");
    } else if (name == "halving_doubling" && reductions_cost && (op == "all_reduce" || op == "reduce_scatter")) {
      warnings.add("astra_halving_doubling",
                   where + " pays for its largest reduction, which ASTRA-sim's halving-doubling leaves out.");
    }
  }
}

Value method(const std::vector<std::string>& algorithms, const char* hierarchy) {
  return Value::map({{"algorithms", encode(algorithms)}, {"hierarchy", hierarchy}});
}

}  // namespace

Value translate_collectives(ConfigFile& system, const Flags& flags, const std::vector<int>& dimensions,
                            Warnings& warnings) {
  const std::optional<double> memory_rate = system.get<double>("local-mem-bw", positive);
  const bool scatters = system.choice("collective-optimization", {"baseline", "localBWAware"}, 0) == 1;
  const auto spanned = static_cast<std::size_t>(std::ranges::count_if(dimensions, [](int size) { return size > 1; }));
  Value collectives = Value::map({{"default", method({"ring"}, "scatter")}});
  Value subgroups =
      Value::map({{"default", method({"ring"}, "flat")}, {"endpoint_delay", exact(usual_endpoint_delay)}});
  for (const std::string op : {"all_reduce", "all_gather", "reduce_scatter", "all_to_all"}) {
    std::string key = op + "-implementation";
    std::ranges::replace(key, '_', '-');
    const auto listed = system.get<std::vector<std::string>>(key).value_or(std::vector<std::string>{});
    const auto older = system.get<std::vector<std::string>>(key + "-chakra").value_or(std::vector<std::string>{});
    const auto files = system.get<std::vector<std::string>>(key + "-custom").value_or(older);
    if (files.size() > 1) system.fail(key + "-custom", "must name one algorithm, which spans all dimensions.");
    Implementation chosen = listed.empty() ? Implementation{{"ring"}} : read_implementation(system, key, listed);
    if (!files.empty()) {
      collectives.set(op, Value::map({{"file", files.front()}}));
      subgroups.set(op, Value::map({{"file", files.front()}}));
      continue;
    }
    if (!listed.empty())
      review(chosen, op, system.path() + ": " + key, spanned > 1 ? dimensions.size() : 1,
             memory_rate.value_or(1e9) < 1e8, warnings);
    const char* const across_tiers = scatters ? "scatter" : "full";
    collectives.set(op, method(chosen.algorithms, chosen.is_flat ? "flat" : across_tiers));
    subgroups.set(op, method(listed.size() == 1 ? chosen.algorithms : std::vector<std::string>{"ring"}, "flat"));
  }
  collectives.set("subgroups", std::move(subgroups));

  const std::optional<double> delay = system.get<double>("endpoint-delay", {0, 1e12});
  collectives.set("endpoint_delay",
                  exact(delay ? quantised(*delay * flags.injection_scale * 1e-9, 1_ns) : usual_endpoint_delay));
  collectives.set("chunks", system.get<int>("preferred-dataset-splits", {1, 4096}).value_or(1));
  collectives.set("smallest_chunk",
                  exact(Bytes{std::accumulate(dimensions.begin(), dimensions.end(), 1, std::multiplies{})}));
  collectives.set("rounding", "down");
  collectives.set("active_chunks", system.get<int>("active-chunks-per-dimension", positive).value_or(1));
  collectives.set("queues", flags.queues);
  if (memory_rate) collectives.set("reduction_bandwidth", exact(Bandwidth{*memory_rate * 1e9}));
  collectives.set(
      "policy",
      std::array{"fifo", "lifo", "priority"}[system.choice("scheduling-policy", {"FIFO", "LIFO", "EXPLICIT"}, 0)]);

  const std::size_t across =
      system.choice("inter-dimension-scheduling", {"baseline", "ascending", "themis", "offlineGreedy"}, 0);
  const std::size_t within = system.choice("intra-dimension-scheduling", {"FIFO", "SCF", "smallestFirst"}, 0);
  collectives.set("tier_order", across >= 2 ? "themis" : "fixed");
  collectives.set("chunk_order", within >= 1 ? "smallest_first" : "fifo");
  if (across >= 2 || within >= 1) {
    warnings.add(
        "astra_themis",
        system.path() +
            ": the scheduling across and within dimensions takes effect, where ASTRA-sim never reads those keys.");
  }
  return collectives;
}

}  // namespace orrery::scenario::astra
