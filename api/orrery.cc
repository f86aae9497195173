#include "api/orrery.h"

#include <numeric>

#include "core/input/documents.h"
#include "report/result_value.h"
#include "report/summary.h"
#include "report/sweep_table.h"
#include "scenario/document.h"
#include "study/run/run.h"
#include "study/sweep/sweep.h"

namespace orrery {

Value load(const std::filesystem::path& file, const std::vector<std::string>& assignments) {
  return scenario::load_document(file, assignments);
}

Value parse(const std::string& yaml, const std::vector<std::string>& assignments) {
  Value document = Value::map();
  scenario::overlay(document, parse_yaml(yaml, {"scenario", ""}));
  for (const std::string& assignment : assignments) scenario::assign(document, assignment);
  return document;
}

Result simulate(const Value& scenario, const Registry& registry, const Progress& progress) {
  return study::run(scenario::read_scenario(scenario, registry), {.progress = progress});
}

std::string sweep(const Value& scenario, const Registry& registry, int threads, const Progress& progress) {
  const study::Sweep all(scenario, registry);
  report::SweepTable table(all.space().keys(), all.space().size(), all.fingerprint());
  std::vector<std::size_t> points(table.points());
  std::iota(points.begin(), points.end(), 0);
  const auto record = [&](const study::Sweep::Outcome& outcome) {
    table.add(report::sweep_row(outcome.point, outcome.labels, outcome.result, outcome.error));
  };
  all.run(points, threads, record, progress);
  return table.to_csv();
}

std::string to_text(const Result& result) { return report::summary(result); }
std::string to_json(const Result& result) { return to_json(report::to_value(result)); }

}  // namespace orrery
