#pragma once

// Orrery as a library. Installed, this is <orrery/orrery.h>; docs/extending.md says what is stable.
//
//   const orrery::Result result = orrery::simulate(orrery::load("llama.yaml", {"accelerators=512"}));
//
// Every function is safe on many threads, and throws an InputError, a DeadlockError or Stopped.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/progress.h"
#include "core/result.h"
#include "core/results/explanation.h"
#include "core/results/search_result.h"
#include "core/version.h"
#include "study/registry.h"

namespace orrery {

using study::Registry;

// A scenario from a file or from text, with its includes merged. Each assignment reads "KEY=VALUE", as for --set.
Value load(const std::filesystem::path& file, const std::vector<std::string>& assignments = {});
Value parse(const std::string& yaml, const std::vector<std::string>& assignments = {});

Result simulate(const Value& scenario, const Registry& registry = Registry::built_in(), const Progress& progress = {});

struct Explained {
  Result result;
  Explanation explanation;
};

// Simulates, finds the critical path, and simulates each change of hardware that might help.
Explained explain(const Value& scenario, const Registry& registry = Registry::built_in(),
                  const Progress& progress = {});

// The CSV text that `orrery sweep` writes. With 0 threads, there is one for each core.
std::string sweep(const Value& scenario, const Registry& registry = Registry::built_in(), int threads = 0,
                  const Progress& progress = {});

// The fastest candidates of the scenario's `search` section that fit. Without one, it varies the layout.
SearchResult search(const Value& scenario, const Registry& registry = Registry::built_in(), int threads = 0,
                    const Progress& progress = {});

// A number that only some workloads give, by its key in the JSON result: "mfu", "tokens_per_s", "samples_per_s".
std::optional<double> find_figure(const Result& result, std::string_view key);

// What `orrery run`, `explain` and `search` print, and what their --json writes.
std::string to_text(const Result& result);
std::string to_text(const Explained& explained);
std::string to_text(const SearchResult& found);
std::string to_json(const Result& result);
std::string to_json(const Explained& explained);
std::string to_json(const SearchResult& found);

}  // namespace orrery
