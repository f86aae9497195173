#include "cli/scenario_options.h"
#include "cli/terminal.h"
#include "cli/view_options.h"
#include "core/input/documents.h"

namespace orrery::cli {
namespace {

struct RunOptions {
  ScenarioOptions scenario;
  std::string json;
  std::string plan;
  ViewOptions views;
};

api::Views simulate_with_views(const RunOptions& options, const Value& document) {
  if (options.views.any()) return options.views.explain(document, false);
  return {{api::run(document, ProgressBar().watch()), {}}};
}

void run(const RunOptions& options) {
  const Outputs outputs = options.views.outputs_with({{"--json", options.json}, {"--save-plan", options.plan}});
  const api::Views out = simulate_with_views(options, options.scenario.document(outputs));
  const Result& result = out.explained.result;
  print_warnings(result.warnings);
  if (!options.plan.empty()) {
    if (result.plan.is_null()) throw InputError("--save-plan is for a dlrm workload, whose tables have a shard plan.");
    write_output(options.plan, to_yaml(result.plan));
  }
  options.views.write(out);
  if (!options.json.empty()) write_output(options.json, to_json(result));
  if (!outputs.use_standard_output()) print(to_text(result));
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  return {"run", "Simulate a scenario",
          options->scenario.with(
              options->views.after({{"--json", &options->json, "Write the result to this file; - prints it alone"},
                                    {"--save-plan", &options->plan, "Write a DLRM's shard plan to this file"}})),
          [options] { run(*options); }};
}

Command check_command() {
  const auto options = std::make_shared<ScenarioOptions>();
  return {"check", "Validate a scenario, and print it with its includes and defaults filled in", options->with(),
          [options] {
            const api::Checked checked = api::check(options->document(Outputs({})), ProgressBar().watch());
            print_warnings(checked.warnings);
            print(to_yaml(checked.scenario));
          }};
}

}  // namespace orrery::cli
