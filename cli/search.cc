#include "cli/scenario_options.h"
#include "cli/terminal.h"
#include "core/input/documents.h"

namespace orrery::cli {
namespace {

struct SearchOptions {
  ScenarioOptions scenario;
  std::string json;
  std::string winner;
  int jobs = 0;
};

void search(const SearchOptions& options) {
  const Outputs outputs({{"--json", options.json}, {"--emit-scenario", options.winner}});
  const SearchResult found = api::search(options.scenario.document(outputs), options.jobs, ProgressBar().watch());
  print_warnings(found.warnings);
  if (!found.best.empty()) print_warnings(found.best.front().result.warnings);
  if (!options.winner.empty()) {
    if (found.best.empty()) throw InputError("--emit-scenario has no winner to write.");
    write_output(options.winner, to_yaml(found.best.front().result.scenario));
  }
  if (!options.json.empty()) write_output(options.json, to_json(found));
  if (!outputs.use_standard_output()) print(to_text(found));
}

}  // namespace

Command search_command() {
  const auto options = std::make_shared<SearchOptions>();
  return {"search", "Find the fastest layouts that fit, and the front of time against cost",
          options->scenario.with(
              {{"--json", &options->json, "Write the winners' results to this file; - prints them alone"},
               {"--emit-scenario", &options->winner, "Write the fastest as a scenario for `run`"},
               {"--jobs", &options->jobs, "Threads; by default, one for each core"}}),
          [options] { search(*options); }};
}

}  // namespace orrery::cli
