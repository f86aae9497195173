#pragma once

#include <string>
#include <vector>

#include "api/commands.h"
#include "cli/command.h"
#include "cli/outputs.h"

namespace orrery::cli {

// FILE and --set, which every command that reads a scenario takes.
struct ScenarioOptions {
  std::string file;
  std::vector<std::string> assignments;

  // These two, then `others`.
  std::vector<Option> with(std::vector<Option> others = {}) {
    others.insert(others.begin(), {{"file", &file, "The scenario, in YAML or JSON", true},
                                   {"--set", &assignments, "KEY=VALUE, laid over the scenario; may be repeated"}});
    return others;
  }
  [[nodiscard]] Value document(const Outputs& outputs) const {
    outputs.spare_file(file);
    Value loaded = load(file, assignments);
    outputs.spare_files_of(loaded);
    return loaded;
  }
};

}  // namespace orrery::cli
