#pragma once

#include <string>
#include <vector>

#include "api/commands.h"
#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace orrery::cli {

// --trace and --report, which `run` and `explain` both take.
struct ViewOptions {
  std::string trace;
  std::string report;

  // `others`, then these two.
  std::vector<Option> after(std::vector<Option> others) {
    others.push_back({"--trace", &trace, "Write a timeline for Perfetto to this file"});
    others.push_back({"--report", &report, "Write a self-contained HTML page to this file"});
    return others;
  }
  [[nodiscard]] bool any() const { return !trace.empty() || !report.empty(); }
  [[nodiscard]] Outputs outputs_with(std::vector<Outputs::Output> others) const {
    others.insert(others.end(), {{"--trace", trace}, {"--report", report}});
    return Outputs(std::move(others));
  }

  [[nodiscard]] api::Views explain(const Value& document, bool wants_what_ifs) const {
    const api::WantedViews wanted{
        .what_ifs = wants_what_ifs || !report.empty(), .trace = !trace.empty(), .page = !report.empty()};
    return api::explain(document, wanted, ProgressBar().watch());
  }
  void write(const api::Views& views) const {
    if (!trace.empty()) write_output(trace, views.trace);
    if (!report.empty()) write_output(report, views.page);
  }
};

}  // namespace orrery::cli
