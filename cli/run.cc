#include "study/run/run.h"

#include "cli/explained_files.h"
#include "cli/scenario_options.h"
#include "cli/terminal.h"
#include "core/input/documents.h"
#include "report/result_value.h"
#include "report/summary.h"

namespace orrery::cli {
namespace {

struct RunOptions {
  ScenarioOptions scenario;
  std::string json;
  std::string plan;
  ExplainedFiles files;
};

study::Explained simulate(const RunOptions& options, const Value& document) {
  if (options.files.any()) return options.files.explain(document, false);
  ProgressBar bar("simulating");
  return {study::run(scenario::read_scenario(document), {.progress = bar.hook()}), {}, {}};
}

void run(const RunOptions& options) {
  const Outputs outputs = options.files.outputs_with({{"--json", options.json}, {"--save-plan", options.plan}});
  const study::Explained out = simulate(options, options.scenario.document(outputs));
  print_warnings(out.result.warnings);
  if (!options.plan.empty()) {
    if (out.result.plan.is_null())
      throw InputError("--save-plan is for a dlrm workload, whose tables have a shard plan.");
    write_output(options.plan, to_yaml(out.result.plan));
  }
  options.files.write(out);
  if (!options.json.empty()) write_output(options.json, to_json(report::to_value(out.result)));
  if (!outputs.use_standard_output()) print(report::summary(out.result));
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  return {"run", "Simulate a scenario",
          options->scenario.with(
              options->files.after({{"--json", &options->json, "Write the result to this file; - prints it alone"},
                                    {"--save-plan", &options->plan, "Write a DLRM's shard plan to this file"}})),
          [options] { run(*options); }};
}

Command check_command() {
  const auto options = std::make_shared<ScenarioOptions>();
  return {"check", "Validate a scenario, and print it with its includes and defaults filled in", options->with(),
          [options] {
            const scenario::Scenario scenario = scenario::read_scenario(options->document(Outputs({})));
            print_warnings(with_progress("checking", [&] { return study::check(scenario); }));
            print(to_yaml(scenario.resolved));
          }};
}

}  // namespace orrery::cli
