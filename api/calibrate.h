#pragma once

// The command `calibrate`. See commands.h.

#include <string>
#include <vector>

#include "api/commands.h"
#include "study/calibrate/nccl_tests.h"

namespace orrery::api {

struct CalibrationRequest {
  std::vector<std::string> files;  // the output of nccl-tests
  std::string cluster;             // a preset or a file; if empty, the preset of the GPU in the output
  std::string op;                  // these two are for output that does not give them
  int accelerators = 0;
  std::string out;  // where the preset will be kept, since it names a cluster's file relative to itself; or "-"
};

// The runs of nccl-tests, and the cluster to fit to them.
class Calibrator {
 public:
  explicit Calibrator(const CalibrationRequest& request);

  struct Fitted {
    std::string preset;  // YAML
    std::string errors;  // a table of each run's, before and after
    Warnings warnings;
  };

  [[nodiscard]] const Value& cluster() const { return cluster_; }
  [[nodiscard]] Fitted fit(const Watch& watch) const;

 private:
  Warnings warnings_;
  std::vector<study::MeasuredRun> runs_;
  std::string cluster_name_;
  Value cluster_;
  std::string included_name_;  // the cluster as the preset must name it
};

}  // namespace orrery::api
