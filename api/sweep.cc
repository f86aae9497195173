#include "api/sweep.h"

#include "core/text.h"
#include "report/sweep_file.h"
#include "report/sweep_page.h"
#include "study/sweep/sweep.h"

namespace orrery::api {

Sweep::Sweep(Value document, Registry registry)
    : sweep_(std::make_shared<const study::Sweep>(std::move(document), std::move(registry))) {}

report::SweepTable Sweep::empty_table() const {
  return {sweep_->space().keys(), sweep_->space().size(), sweep_->fingerprint()};
}

void Sweep::run(std::span<const std::size_t> points, int threads, const std::function<void(const Value& row)>& take,
                const Watch& watch) const {
  const auto finished = [&](const study::Sweep::Outcome& outcome) {
    take(report::sweep_row(outcome.point, outcome.labels, outcome.result, outcome.error));
  };
  sweep_->run(points, threads, finished, watch.main_phase("sweeping " + counted(std::ssize(points), "point")));
}

void check_shard(const std::string& shard) { study::Shard::parse(shard); }

std::vector<std::size_t> missing_points(const report::SweepTable& table, const std::string& shard) {
  return study::Shard::parse(shard).points(table.points(), [&](std::size_t point) { return table.has(point); });
}

report::SweepTable merge_sweeps(std::span<const std::string> files, const std::string& out) {
  report::SweepTable table = report::merge_sweep_files(files);
  std::error_code absent;
  if (!std::filesystem::is_regular_file(out, absent) || std::filesystem::file_size(out) == 0) return table;
  const report::SweepTable earlier = report::merge_sweep_files({&out, 1});
  if (!earlier.is_same_sweep(table))
    throw InputError(out + ": holds the rows of another sweep. Delete it, or write to another file.");
  table.add(earlier);
  return table;
}

std::string sweep_page(const report::SweepTable& table) {
  std::vector<std::string> swept = table.keys();
  const Value rows = table.to_value();
  if (!rows.items().empty() && rows.items().front().find("case") != nullptr) swept.emplace_back("case");
  return report::sweep_page(swept, rows);
}

}  // namespace orrery::api
