#include "study/search/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/parallel.h"
#include "core/text.h"
#include "scenario/nulls.h"
#include "study/llm/bounds.h"

namespace orrery::study {
namespace {

// A single value in place of a section is that section's shorthand, which settles the keys inside it.
bool is_open(const Value& document, const std::string& key) {
  const Value* value = &document;
  for (const std::string& part : split(key, '.')) {
    if (!value->is_map()) return false;
    if (value = value->find(part); value == nullptr || value->is_null()) return true;
  }
  return false;
}

// A value with which every design fails is most often a misspelling, which the winners would hide.
void warn_of_invalid_values(const Space& vary, const std::vector<std::string>& errors, std::vector<Warning>& warnings) {
  std::map<std::pair<std::string, std::string>, std::string> by_value;
  for (std::size_t design = 0; design < errors.size(); ++design) {
    const Value labels = vary.labels(design);
    for (std::size_t i = 0; i < labels.keys().size(); ++i) {
      const auto entry = by_value.try_emplace({labels.keys()[i], labels.items()[i].describe()}, errors[design]).first;
      if (errors[design].empty()) entry->second.clear();
    }
  }
  constexpr std::size_t most_warnings = 10;
  for (const auto& [value, error] : by_value) {
    if (error.empty() || warnings.size() == most_warnings) continue;
    warnings.push_back({"value_never_valid", fmt::format("No candidate with {} {} is valid. The first: {}", value.first,
                                                         value.second, error)});
  }
}

}  // namespace

// Some layouts of one design, which share the reading of its system and the building of its network.
struct Candidates::Batch {
  std::size_t design;
  std::size_t first;
  std::size_t last;
  std::vector<Viable> viable{};
  std::size_t too_large = 0;
  std::optional<Bytes> least_memory{};
  std::string first_error{};
};

Candidates::Candidates(const Value& base, const SearchSettings& settings, const Registry& registry, int threads,
                       const Progress& progress)
    : base_(base), settings_(settings), registry_(registry), designs_(settings.vary.size()) {
  const auto work = [&](std::size_t design, const Progress& /*goes_on*/) {
    designs_[design] = survey(design);
    const std::size_t most = designs_[design].layouts.size() * designs_.size();
    if (most <= max_candidates) return;
    throw InputError(fmt::format("search has up to {}, past the limit of {}. Set some layout keys, or vary less.",
                                 counted(static_cast<std::int64_t>(most), "candidate"), with_commas(max_candidates)));
  };
  for_each_index(designs_.size(), threads, work, progress);
  std::size_t count = 0;
  for (Design& design : designs_) {
    design.first_candidate = count;
    count += design.layouts.size();
  }
}

Candidates::Design Candidates::survey(std::size_t index) const {
  Design design;
  Value document;
  try {
    document = design_document(index);
    const Scenario scenario = read_scenario(document, registry_);
    const network::Network network = build_network(scenario);
    if (scenario.costs) {
      const scenario::Bill bill = bill_for(*scenario.costs, *network.topology);
      design.cost = bill.total;
      design.over_budget =
          bill.total > settings_.max_cost.value_or(bill.total) || bill.watts > settings_.max_watts.value_or(bill.watts);
    } else if (settings_.max_cost || settings_.max_watts) {
      throw SettingError("costs", "is missing, and search has a limit on cost or power. Give prices and watts there.");
    }
    if (!settings_.layouts) return design;
    Value open = Value::map();
    const workload::Cluster cluster = cluster_of({scenario.accelerators, scenario.system, network});
    for (const workload::Choice& choice : scenario.workload->choices(cluster)) {
      if (is_open(document, choice.key)) open.append(choice.key, Value::list(choice.values));
    }
    design.layouts = Space(open, "search");
  } catch (const SettingError& error) {
    design.error = located(error, document).what();
  } catch (const InputError& error) {
    design.error = error.what();
  }
  return design;
}

void Candidates::screen(Batch& batch) const {
  const Design& design = designs_[batch.design];
  const Value document = design_document(batch.design);
  const Scenario scenario = read_scenario(document, registry_);
  const network::Network network = build_network(scenario);
  const Cluster cluster{{scenario.accelerators, scenario.system, network}, design.probe.get()};
  const workload::Cluster summary = cluster_of(cluster);
  Value workload_alone = Value::map({{"workload", *document.find("workload")}});
  scenario::drop_known_nulls(workload_alone);
  for (std::size_t layout = batch.first; layout < batch.last; ++layout) {
    Value laid_out = workload_alone;
    design.layouts.apply(laid_out, layout);
    try {
      std::shared_ptr<const workload::Workload> workload;
      Fields::read(
          *laid_out.find("workload"), [&](Fields& fields) { declare(fields, workload, registry_.workload_kinds()); },
          "workload");
      const auto repeats = [&](const std::string& key) { return design.layouts.position(layout, key) > 0; };
      if (std::ranges::any_of(workload->idle_keys(summary), repeats)) continue;
      const Bounds least = llm::lower_bounds(*workload, cluster);
      if (least.peak_memory <= scenario.system.device.memory.value_or(least.peak_memory)) {
        batch.viable.push_back({least.step_time, design.first_candidate + layout, design.cost});
        continue;
      }
      ++batch.too_large;
      batch.least_memory = std::min(least.peak_memory, batch.least_memory.value_or(least.peak_memory));
    } catch (const SettingError& error) {
      if (batch.first_error.empty()) batch.first_error = located(error, document).what();
    } catch (const InputError& error) {
      if (batch.first_error.empty()) batch.first_error = error.what();
    }
  }
}

std::vector<Candidates::Viable> Candidates::screen(SearchResult& result, int threads, const Progress& progress) {
  constexpr std::size_t batch_size = 256;
  std::vector<Batch> batches;
  for (std::size_t index = 0; index < designs_.size(); ++index) {
    const Design& design = designs_[index];
    const std::size_t count = design.layouts.size();
    if (!design.error.empty()) {
      ++result.invalid;
      if (first_error_.empty()) first_error_ = design.error;
    } else if (design.over_budget) {
      result.over_budget += count;
    } else {
      for (std::size_t first = 0; first < count; first += batch_size)
        batches.push_back({index, first, std::min(first + batch_size, count)});
    }
  }
  const auto work = [&](std::size_t batch, const Progress& /*goes_on*/) { screen(batches[batch]); };
  for_each_index(batches.size(), threads, work, progress);

  std::vector<std::string> errors;  // of each design that has no valid layout
  for (const Design& design : designs_) errors.push_back(design.error);
  for (const Batch& batch : batches) {
    std::string& error = errors[batch.design];
    if (batch.first == 0) error = batch.first_error;
    if (batch.too_large > 0 || !batch.viable.empty()) error.clear();
  }
  warn_of_invalid_values(settings_.vary, errors, result.warnings);

  std::vector<Viable> viable;
  for (const Batch& batch : batches) {
    viable.insert(viable.end(), batch.viable.begin(), batch.viable.end());
    result.too_large += batch.too_large;
    result.invalid += batch.last - batch.first - batch.too_large - batch.viable.size();
    if (first_error_.empty()) first_error_ = batch.first_error;
    if (batch.least_memory && (!least_memory_ || batch.least_memory < least_memory_))
      least_memory_ = batch.least_memory;
  }
  std::ranges::stable_sort(viable, {}, &Viable::least_time);
  return viable;
}

Value Candidates::design_document(std::size_t design) const {
  Value document = base_;
  settings_.vary.apply(document, design);
  return document;
}

std::size_t Candidates::design_of(std::size_t candidate) const {
  const auto after = std::ranges::upper_bound(designs_, candidate, {}, &Design::first_candidate);
  return static_cast<std::size_t>(after - designs_.begin()) - 1;
}

Value Candidates::document(std::size_t candidate) const {
  const std::size_t design = design_of(candidate);
  Value document = design_document(design);
  designs_[design].layouts.apply(document, candidate - designs_[design].first_candidate);
  return document;
}

Value Candidates::choices(std::size_t candidate) const {
  const std::size_t design = design_of(candidate);
  Value all = settings_.vary.labels(design);
  const Value layout = designs_[design].layouts.labels(candidate - designs_[design].first_candidate);
  for (std::size_t i = 0; i < layout.keys().size(); ++i) all.set(layout.keys()[i], layout.items()[i]);
  return all;
}

}  // namespace orrery::study
