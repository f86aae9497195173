#include "cli/scenario_options.h"
#include "cli/view_options.h"

namespace orrery::cli {
namespace {

struct ExplainOptions {
  ScenarioOptions scenario;
  std::string json;
  ViewOptions views;
};

void run_explain(const ExplainOptions& options) {
  const Outputs outputs = options.views.outputs_with({{"--json", options.json}});
  const api::Views out = options.views.explain(options.scenario.document(outputs), true);
  print_warnings(out.explained.result.warnings);
  options.views.write(out);
  if (!options.json.empty()) write_output(options.json, to_json(out.explained));
  if (!outputs.use_standard_output()) print(to_text(out.explained));
}

}  // namespace

Command explain_command() {
  const auto options = std::make_shared<ExplainOptions>();
  const Option json{"--json", &options->json, "Write the result and its explanation to this file; - prints them alone"};
  return {"explain", "Show the critical path, and what would help most",
          options->scenario.with(options->views.after({json})), [options] { run_explain(*options); }};
}

}  // namespace orrery::cli
