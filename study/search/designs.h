#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/progress.h"
#include "scenario/search_settings.h"
#include "study/run/run.h"

namespace orrery::study {

using scenario::SearchSettings;

// What decides a candidate's hardware and its cost: a point of `vary`, and the ranks in each scale-up domain.
struct Design {
  std::size_t point = 0;
  std::optional<int> per_domain{};  // if the search varies it
  std::optional<double> cost{};
  bool over_budget = false;
  std::string error{};  // why it cannot be

  // Its layouts are the candidates that are numbered from here.
  std::uint64_t first_candidate = 0;
  std::uint64_t candidates = 1;
};

// All the designs of a search.
class Designs {
 public:
  // `base` is a scenario without its `search` section. The first three arguments must outlive the object.
  Designs(const Value& base, const SearchSettings& settings, const Registry& registry, int threads,
          const Progress& progress);

  [[nodiscard]] const std::vector<Design>& list() const { return list_; }
  [[nodiscard]] const SearchSettings& settings() const { return settings_; }
  [[nodiscard]] const Registry& registry() const { return registry_; }
  [[nodiscard]] Value document(const Design& design) const;
  // A map from each key that makes it this design to its value.
  [[nodiscard]] Value labels(const Design& design) const;

 private:
  [[nodiscard]] std::vector<Design> survey(std::size_t point) const;
  // Fills in all but `first_candidate`, and returns the values of `per_domain` that suit it.
  std::vector<int> examine(Design& design) const;

  const Value& base_;
  const SearchSettings& settings_;
  const Registry& registry_;
  std::vector<Design> list_;
};

// Whether the document leaves the key for a search to vary.
bool is_open(const Value& document, const std::string& key);

}  // namespace orrery::study
