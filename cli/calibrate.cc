#include "api/calibrate.h"

#include <memory>

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace orrery::cli {
namespace {

void calibrate(const api::CalibrationRequest& request) {
  const Outputs outputs({{"--out", request.out}});
  for (const std::string& file : request.files) outputs.spare_file(file);
  const api::Calibrator calibrator(request);
  outputs.spare_files_of(calibrator.cluster());
  const api::Calibrator::Fitted fitted = calibrator.fit(ProgressBar().watch());
  print_warnings(fitted.warnings.list());
  write_output(request.out, fitted.preset);
  if (request.out != "-") print(fitted.errors + "Wrote " + request.out + ". Include it in a scenario.\n");
}

}  // namespace

Command calibrate_command() {
  const auto options = std::make_shared<api::CalibrationRequest>();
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
