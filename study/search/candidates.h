#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/progress.h"
#include "core/results/search_result.h"
#include "scenario/search_settings.h"
#include "study/run/run.h"
#include "study/search/probe.h"

namespace orrery::study {

using scenario::SearchSettings;
using scenario::Space;

inline constexpr std::size_t max_candidates = 10'000'000;

// What a search chooses among: each design, which is a point of `vary`, with each of that design's layouts.
class Candidates {
 public:
  // One that can be built, and that its bounds do not keep out of memory.
  struct Viable {
    Time least_time;
    std::size_t candidate;
    std::optional<double> cost;
  };

  // `base` is a scenario without its `search` section. All arguments must outlive the object.
  Candidates(const Value& base, const SearchSettings& settings, const Registry& registry, int threads,
             const Progress& progress);

  // Bounds every candidate, and counts in `result` those that it rules out. The least time comes first.
  std::vector<Viable> screen(SearchResult& result, int threads, const Progress& progress);
  // After that, why the first invalid one is so, and the least memory that one which is too large needs.
  [[nodiscard]] const std::string& first_error() const { return first_error_; }
  [[nodiscard]] std::optional<Bytes> least_memory() const { return least_memory_; }

  [[nodiscard]] Value document(std::size_t candidate) const;
  [[nodiscard]] Value choices(std::size_t candidate) const;

 private:
  struct Design {
    Space layouts;
    std::size_t first_candidate = 0;
    std::optional<double> cost;
    bool over_budget = false;
    std::string error;
    std::unique_ptr<Probe> probe = std::make_unique<Probe>();
  };
  struct Batch;

  [[nodiscard]] Design survey(std::size_t design) const;
  void screen(Batch& batch) const;
  [[nodiscard]] Value design_document(std::size_t design) const;
  [[nodiscard]] std::size_t design_of(std::size_t candidate) const;

  const Value& base_;
  const SearchSettings& settings_;
  const Registry& registry_;
  std::vector<Design> designs_;
  std::string first_error_;
  std::optional<Bytes> least_memory_;
};

}  // namespace orrery::study
