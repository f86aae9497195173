#include "api/orrery.h"

#include <algorithm>

#include "api/commands.h"
#include "api/sweep.h"
#include "core/input/documents.h"
#include "core/text.h"
#include "report/explanation_text.h"
#include "report/explanation_value.h"
#include "report/result_value.h"
#include "report/search_report.h"
#include "report/summary.h"
#include "scenario/document.h"

namespace orrery {

Value load(const std::filesystem::path& file, const std::vector<std::string>& assignments) {
  return scenario::load_document(file, assignments);
}

Value parse(const std::string& yaml, const std::vector<std::string>& assignments) {
  return api::assemble(parse_yaml(yaml, {"scenario", ""}), assignments);
}

Result simulate(const Value& scenario, const Registry& registry, const Progress& progress) {
  return api::run(scenario, {progress}, registry);
}

Explained explain(const Value& scenario, const Registry& registry, const Progress& progress) {
  return api::explain(scenario, {}, {progress}, registry).explained;
}

std::string sweep(const Value& scenario, const Registry& registry, int threads, const Progress& progress) {
  const api::Sweep all(scenario, registry);
  report::SweepTable table = all.empty_table();
  const auto keep = [&](const Value& row) { table.add(row); };
  all.run(api::missing_points(table), threads, keep, {progress});
  return table.to_csv();
}

SearchResult search(const Value& scenario, const Registry& registry, int threads, const Progress& progress) {
  return api::search(scenario, threads, {progress}, registry);
}

std::optional<double> find_figure(const Result& result, std::string_view key) {
  const auto figure = std::ranges::find(result.figures, key, &Figure::key);
  if (figure == result.figures.end()) return std::nullopt;
  return parse_number(figure->value.text());
}

std::string to_text(const Result& result) { return report::summary(result); }
std::string to_text(const Explained& explained) {
  return report::explanation_text(explained.result, explained.explanation);
}
std::string to_text(const SearchResult& found) { return report::summary(found); }

std::string to_json(const Result& result) { return to_json(report::to_value(result)); }
std::string to_json(const Explained& explained) {
  return to_json(report::to_value(explained.result, explained.explanation));
}
std::string to_json(const SearchResult& found) { return to_json(report::to_value(found)); }

}  // namespace orrery
