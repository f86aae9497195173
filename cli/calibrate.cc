#include "study/calibrate/calibrate.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/terminal.h"
#include "core/input/documents.h"
#include "core/input/files.h"
#include "core/text.h"
#include "scenario/document.h"
#include "scenario/presets.h"

namespace orrery::cli {
namespace {

namespace fs = std::filesystem;
using study::MeasuredRun;

struct CalibrateOptions {
  std::vector<std::string> files;
  std::string out;
  std::string cluster;
  std::string op;
  int accelerators = 0;
};

std::vector<MeasuredRun> read_runs(const CalibrateOptions& options, Warnings& warnings) {
  study::RunFacts facts{std::nullopt, options.accelerators};
  if (!options.op.empty()) {
    const auto& names = workload::collective_names;
    const auto name = std::ranges::find(names, options.op);
    if (name == names.end())
      throw InputError(fmt::format("--op is {}. Did you mean {}?", in_quotes(options.op), nearest(options.op, names)));
    facts.op = static_cast<workload::Collective>(name - names.begin());
  }
  std::vector<MeasuredRun> runs;
  for (const std::string& file : options.files)
    std::ranges::move(study::parse_nccl_tests(read_file(file, 1_GiB), file, facts, warnings), std::back_inserter(runs));
  return runs;
}

std::string cluster_of(std::span<const MeasuredRun> runs) {
  std::string cluster;
  for (const MeasuredRun& run : runs) {
    if (cluster.empty()) cluster = run.cluster;
    if (run.cluster.empty() || run.cluster == cluster) continue;
    throw InputError(
        fmt::format("{}: this run suits {}, but an earlier one suits {}. Fit one cluster at a time, or name "
                    "it with --cluster.",
                    run.place, run.cluster, cluster));
  }
  if (cluster.empty()) {
    throw InputError(
        "the runs name no device that has a preset. Say where to start, as in --cluster clusters/dgx-h100.");
  }
  return cluster;
}

// The cluster as the written file must name it.
std::string seen_from(const std::string& out, const std::string& cluster) {
  if (scenario::find_preset(cluster) != nullptr) return cluster;
  if (out == "-") return fs::absolute(cluster).string();
  if (fs::weakly_canonical(out) == fs::canonical(cluster))
    throw InputError("--out is the file that --cluster names, and a preset cannot include itself. Choose another.");
  return fs::proximate(cluster, fs::absolute(out).parent_path()).string();
}

std::string table(std::span<const MeasuredRun> runs, const study::Calibration& fit, const std::string& cluster) {
  std::string text = fmt::format("Mean absolute error, starting from {}\n", cluster);
  const auto line = [&](const auto& op, const auto& ranks, const auto& rows, const auto& before, const auto& after,
                        const std::string& place) {
    text += fmt::format("  {:<15}{:>7}{:>6}{:>9}{:>8}{}\n", op, ranks, rows, before, after, place);
  };
  const auto percent = [](double share) { return fmt::format("{:.1f}%", 100 * share); };
  line("collective", "ranks", "rows", "before", "after", "");
  std::size_t rows = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    line(name_of(runs[i].op), runs[i].ranks, runs[i].rows.size(), percent(fit.by_run[i].before),
         percent(fit.by_run[i].after), "  " + runs[i].place);
    rows += runs[i].rows.size();
  }
  if (runs.size() > 1) line("all", "", rows, percent(fit.overall.before), percent(fit.overall.after), "");
  return text;
}

void calibrate(const CalibrateOptions& options) {
  const Outputs outputs({{"--out", options.out}});
  for (const std::string& file : options.files) outputs.spare_file(file);
  Warnings warnings;
  const std::vector<MeasuredRun> runs = read_runs(options, warnings);
  const std::string name = options.cluster.empty() ? cluster_of(runs) : options.cluster;
  Value cluster = Value::map();
  scenario::overlay(cluster, Value::map({{"include", name}}));
  Value preset = Value::map({{"include", Value::list({seen_from(options.out, name)})}});
  const study::Calibration fit =
      with_progress("fitting", [&] { return study::calibrate(outputs.spare(cluster), runs, warnings); });
  merge(preset, fit.changes);
  print_warnings(warnings.list());
  write_output(options.out,
               fmt::format("# Fitted to nccl-tests by orrery calibrate: mean error {:.1f}%, from {:.1f}%\n{}",
                           100 * fit.overall.after, 100 * fit.overall.before, to_yaml(preset)));
  if (options.out != "-")
    print(table(runs, fit, name) + fmt::format("Wrote {}. Include it in a scenario.\n", options.out));
}

}  // namespace

Command calibrate_command() {
  const auto options = std::make_shared<CalibrateOptions>();
  return {
      "calibrate",
      "Fit a cluster to the output of nccl-tests, and write a preset",
      {{"files", &options->files, "The output of nccl-tests; a file may hold several runs", true},
       {"--out", &options->out, "Write the preset to this file; - prints it alone", true},
       {"--cluster", &options->cluster, "The preset or file to start from; by default, that of the GPU in the output"},
       {"--op", &options->op, "The collective, for output that does not name its program"},
       {"--accelerators", &options->accelerators, "The number of ranks, for output that does not list its devices"}},
      [options] { calibrate(*options); }};
}

}  // namespace orrery::cli
