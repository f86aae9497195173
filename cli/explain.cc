#include "cli/explained_files.h"
#include "cli/scenario_options.h"
#include "core/input/documents.h"
#include "report/explanation_text.h"
#include "report/explanation_value.h"

namespace orrery::cli {
namespace {

struct ExplainOptions {
  ScenarioOptions scenario;
  std::string json;
  ExplainedFiles files;
};

void explain(const ExplainOptions& options) {
  const Outputs outputs = options.files.outputs_with({{"--json", options.json}});
  const study::Explained out = options.files.explain(options.scenario.document(outputs), true);
  print_warnings(out.result.warnings);
  options.files.write(out);
  if (!options.json.empty()) write_output(options.json, to_json(report::to_value(out.result, out.explanation)));
  if (!outputs.use_standard_output()) print(report::explanation_text(out.result, out.explanation));
}

}  // namespace

Command explain_command() {
  const auto options = std::make_shared<ExplainOptions>();
  const Option json{"--json", &options->json, "Write the result and its explanation to this file; - prints them alone"};
  return {"explain", "Show the critical path, and what would help most",
          options->scenario.with(options->files.after({json})), [options] { explain(*options); }};
}

}  // namespace orrery::cli
