#include "study/explain/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "core/parallel.h"
#include "core/text.h"
#include "study/explain/what_ifs.h"
#include "study/run/run.h"
#include "study/run/workload_cache.h"
#include "system/timeline/link_loads.h"
#include "system/timeline/tracks.h"

namespace orrery::study {
namespace {

// Counts finished simulations for a progress hook, which only the thread that made this object calls.
class Batch {
 public:
  Batch(const Progress& progress, std::size_t simulations) : progress_(progress), simulations_(simulations) {}

  Result run(Scenario scenario, std::vector<system::Listener*> listeners = {}) {
    if (!report(0)) throw Stopped();
    Result result =
        study::run(std::move(scenario), {std::move(listeners), [this](double done) { return report(done); }}, jobs_);
    ++finished_;
    return result;
  }

 private:
  bool report(double done) {
    if (progress_ && std::this_thread::get_id() == owner_ && !is_stopped_) {
      shown_ = std::max(shown_, (static_cast<double>(finished_) + done) / static_cast<double>(simulations_));
      is_stopped_ = !progress_(shown_);
    }
    return !is_stopped_;
  }

  const Progress& progress_;
  std::size_t simulations_;
  WorkloadCache jobs_;
  std::thread::id owner_ = std::this_thread::get_id();
  double shown_ = 0;
  std::atomic<std::size_t> finished_ = 0;
  std::atomic<bool> is_stopped_ = false;
};

void analyse(const system::Recording& recording, bool wants_timeline, Explained& out, Warnings& warnings) {
  system::Labels labels(recording);
  const std::vector<system::Leg> legs = critical_legs(recording);
  out.explanation.path = group_legs(legs, labels);
  out.explanation.waits = longest_waits(recording, labels);
  if (wants_timeline) out.timeline = lay_out(recording, legs, labels);
  if (wants_timeline && out.timeline.classes.size() < recording.ranks.size()) {
    warnings.add("timeline_cut", fmt::format("The timeline holds at most {}, so it shows {} of the {} rank classes.",
                                             counted(system::max_timeline_ops, "operation"),
                                             out.timeline.classes.size(), recording.ranks.size()));
  }
  try {
    system::LinkLoads loads = link_loads(recording);
    out.explanation.tiers = std::move(loads.tiers);
    out.explanation.links = std::move(loads.busiest);
    if (wants_timeline) out.timeline.tiers = std::move(loads.over_time);
  } catch (const InputError& error) {
    // The `ideal` backend runs exchanges that are too large to follow over every link.
    warnings.add("no_link_use", fmt::format("The use of links is left out: {}", error.what()));
  }
}

// The planner would answer a change of hardware with another plan, and the figure would then mix two effects.
Value with_plan_fixed(const Result& result) {
  Value scenario = result.scenario;
  if (result.plan.is_null()) return scenario;
  Value& sharding = *scenario.find("workload")->find("sharding");
  for (const char* const for_planner : {"kind", "replicas", "hot_rows", "cache"}) sharding.erase(for_planner);
  sharding.set("plan", result.plan);
  return scenario;
}

void simulate_what_ifs(std::vector<WhatIf>& what_ifs, const Value& scenario, Batch& batch, const Registry& registry,
                       Warnings& warnings) {
  std::vector<std::string> failures(what_ifs.size());
  for_runs(what_ifs.size(), 1, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      try {
        what_ifs[i].step_time = batch.run(read_scenario(changed(scenario, what_ifs[i]), registry)).step_time;
      } catch (const DeadlockError& error) {
        // Other timings can make ranks start their collectives in an order that cannot finish.
        failures[i] = fmt::format("With {}, there is a {}", what_ifs[i].name, error.what());
        what_ifs[i].step_time = Time::never();
      }
    }
  });
  for (const std::string& failure : failures) {
    if (!failure.empty()) warnings.add("what_if_deadlocks", failure);
  }
  std::erase_if(what_ifs, [](const WhatIf& what_if) { return what_if.step_time == Time::never(); });
  std::ranges::stable_sort(what_ifs, {}, &WhatIf::step_time);
}

}  // namespace

Explained explain(const Value& document, const ExplainOptions& options, const Registry& registry) {
  Scenario scenario = read_scenario(document, registry);
  Explained out;
  std::vector<WhatIf>& what_ifs = out.explanation.what_ifs;
  if (options.what_ifs) what_ifs = possible_what_ifs(scenario.resolved);
  Batch batch(options.progress, 1 + what_ifs.size());
  Warnings warnings;
  {
    system::Recorder recorder(
        [&](const system::Recording& recording) { analyse(recording, options.timeline, out, warnings); });
    out.result = batch.run(std::move(scenario), {&recorder});
  }
  if (options.what_ifs && out.result.scenario.find_path("system.device.measured_kernels") != nullptr) {
    warnings.add("what_if_measured_kernels",
                 "Kernels timed from system.device.measured_kernels keep their times in the what-ifs, so those "
                 "understate what a faster device would gain.");
  }
  simulate_what_ifs(what_ifs, with_plan_fixed(out.result), batch, registry, warnings);
  for (const Warning& warning : warnings.list()) out.result.warnings.push_back(warning);
  return out;
}

}  // namespace orrery::study
