#include "api/sweep.h"

#include <fmt/core.h>

#include "cli/scenario_options.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "report/sweep_file.h"

namespace orrery::cli {
namespace {

struct SweepOptions {
  ScenarioOptions scenario;
  std::string out;
  std::string page;
  std::string shard = "0/1";
  int jobs = 0;
  bool overwrite = false;
};

struct MergeOptions {
  std::vector<std::string> files;
  std::string out;
  std::string page;
};

std::string points(std::size_t count) { return counted(static_cast<std::int64_t>(count), "point"); }

void print_tally(const report::SweepTable& table, const std::string& out, std::size_t resumed) {
  const std::vector<std::string> errors = table.errors();
  if (!errors.empty() && errors.size() == table.rows())
    throw InputError(fmt::format("{} failed, and none ran. The first: {}", points(errors.size()), errors.front()));
  print_error(fmt::format("{}: {}{}, {} failed.\n", out == "-" ? "standard output" : out, points(table.rows()),
                          resumed > 0 ? fmt::format(" ({} from an earlier run)", resumed) : "", errors.size()));
  if (!errors.empty()) print_error(fmt::format("The first failure: {}\n", errors.front()));
}

Option page_option(std::string& path) { return {"--report", &path, "Write an HTML page of the rows to this file"}; }

void write_page(const std::string& path, const report::SweepTable& table) {
  if (!path.empty()) write_output(path, api::sweep_page(table));
}

void sweep(const SweepOptions& options) {
  const Outputs outputs({{"--out", options.out}, {"--report", options.page}});
  api::check_shard(options.shard);
  const api::Sweep all(options.scenario.document(outputs));
  report::SweepFile file(options.out == "-" ? "" : options.out, all.empty_table(), options.overwrite);
  const std::size_t resumed = file.table().rows();
  const auto keep = [&](const Value& row) { file.add(row); };
  all.run(api::missing_points(file.table(), options.shard), options.jobs, keep, ProgressBar().watch());
  file.close();
  if (options.out == "-") print(file.table().to_csv());
  write_page(options.page, file.table());
  print_tally(file.table(), options.out, resumed);
}

void merge(const MergeOptions& options) {
  // --out may be one of the files, since it keeps the rows that it has.
  const Outputs outputs({{"--out", options.out}, {"--report", options.page}});
  const Outputs page({{"--report", options.page}});
  for (const std::string& file : options.files) page.spare_file(file);
  const report::SweepTable table = api::merge_sweeps(options.files, options.out == "-" ? "" : options.out);
  write_output(options.out, table.to_csv());
  if (table.rows() < table.points()) {
    print_error(
        fmt::format("warning: the files lack {} of the sweep's {}. `orrery sweep` on the merged file runs them.\n",
                    table.points() - table.rows(), points(table.points())));
  }
  write_page(options.page, table);
  print_tally(table, options.out, 0);
}

}  // namespace

Command sweep_command() {
  const auto options = std::make_shared<SweepOptions>();
  return {"sweep", "Simulate every point of a scenario's sweep section",
          options->scenario.with(
              {{"--out", &options->out, "The CSV file. If an earlier run left rows in it, this one resumes", true},
               page_option(options->page),
               {"--jobs", &options->jobs, "Threads; by default, one for each core"},
               {"--shard", &options->shard, "I/N: take every Nth point, from point I. Shards count from 0"},
               {"--overwrite", Option::Switch{&options->overwrite}, "Drop what the CSV file holds, and start again"}}),
          [options] { sweep(*options); }};
}

Command merge_command() {
  const auto options = std::make_shared<MergeOptions>();
  return {"merge",
          "Join the CSV files of a sweep's shards",
          {{"files", &options->files, "The shards' files", true},
           {"--out", &options->out, "The CSV file to write", true},
           page_option(options->page)},
          [options] { merge(*options); }};
}

}  // namespace orrery::cli
