#include "scenario/jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "core/text.h"
#include "scenario/document.h"
#include "scenario/nulls.h"
#include "workload/several_jobs.h"

namespace orrery::scenario {
namespace {

using workload::Kinds;
using workload::NamedJob;

class JobsWorkload final : public workload::Workload {
 public:
  void declare(Fields& fields, const Kinds& kinds) override {
    const auto declare_list = [&](Fields& keys) {
      keys.list("jobs", "The jobs that share the cluster. Their ranks follow one another, in this order.",
                [&](Fields& entry) { declare_job(entry, kinds); });
    };
    if (fields.cataloguing()) {
      declare_list(fields);
      return;
    }
    const Value* listed = fields.given("jobs");
    if (listed == nullptr || !listed->is_list() || listed->items().empty())
      fields.fail("jobs", "must list the jobs, each with its accelerators and workload.");
    Value expanded = Value::list();
    for (const Value& entry : listed->items()) expanded.push(with_includes(entry));
    expanded.set_place(listed->place());
    Value resolved = Fields::read(nested("jobs", std::move(expanded)), declare_list, "workload");
    fields.accept("jobs", std::move(*resolved.find("jobs")));
  }

  [[nodiscard]] workload::Prepared prepare(const workload::Cluster& cluster) const override {
    workload::Prepared prepared = prepare_together(jobs_, cluster);
    prepared.warnings.add(warnings_);
    return prepared;
  }

  [[nodiscard]] std::optional<int> own_accelerators() const override {
    return static_cast<int>(std::min<std::int64_t>(total_accelerators(jobs_), max_accelerators));
  }

 private:
  // The cluster is shared, so a job takes only the workload from what it includes.
  static Value with_includes(const Value& entry) {
    Value merged = Value::map();
    overlay(merged, entry);
    for (const char* shared : {"system", "network"}) {
      if (entry.find(shared) == nullptr) merged.erase(shared);
    }
    drop_known_nulls(merged);
    return merged;
  }

  void declare_job(Fields& fields, const Kinds& kinds) {
    NamedJob job;
    std::optional<std::vector<std::string>> merged_earlier;
    fields.required("name", job.name, "The job's name, under which the result gives its figures.");
    fields.optional("include", merged_earlier, "Presets or files from which the job takes its workload.");
    fields.required("accelerators", job.accelerators, "How many ranks the job has.", {1, max_accelerators});
    fields.optional("start", job.start, "When the job begins, from the start of the simulation.");
    fields.optional("steps", job.steps,
                    "How many steps the job runs in a row. Give a short job several, so that it lasts as long as the "
                    "others.",
                    {1, 1e6});
    fields.section_if_given("workload", "What the job runs: any kind but `jobs`, with its keys.", [&](Fields& keys) {
      if (keys.cataloguing()) return;
      if (const Value* kind = keys.given("kind"); kind != nullptr && kind->text() == "jobs")
        keys.fail("kind", "is jobs, but jobs do not nest. List them all in the outer one.");
      workload::declare(keys, job.workload, kinds);
    });
    const bool is_new = names_.insert(job.name).second;
    if (!is_new || job.name.find('.') != std::string::npos)
      fields.fail("name", "must have no full stop, and differ from the other jobs' names.");
    jobs_.push_back(std::move(job));
  }

  std::vector<NamedJob> jobs_;
  std::unordered_set<std::string> names_;
  Warnings warnings_;
};

}  // namespace

workload::WorkloadKind jobs_kind() { return {"jobs", std::make_unique<JobsWorkload>}; }

}  // namespace orrery::scenario
