#include "scenario/jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "core/input/documents.h"
#include "core/text.h"
#include "scenario/document.h"
#include "scenario/nulls.h"
#include "workload/several_jobs.h"

namespace orrery::scenario {
namespace {

using workload::Kinds;
using workload::NamedJob;

constexpr std::array<const char*, 2> shared_sections{"system", "network"};

// Many jobs include the same files, which are read and merged once.
class JobIncludes {
 public:
  // What an entry's `include` gives.
  const Value& included_by(const Value& include) {
    const std::shared_ptr<const Source>& source = include.place().source;
    const auto [known, is_new] = merged_.try_emplace((source ? source->folder : "") + to_json(include), Value::map());
    if (is_new) overlay(known->second, nested("include", include));
    return known->second;
  }

  // The entry, laid over what it includes of a workload.
  Value expand(Value entry) {
    Value merged = Value::map();
    if (const Value* include = entry.is_map() ? entry.given("include") : nullptr) {
      merged = included_by(*include);
      for (const char* section : shared_sections) merged.erase(section);
      entry.erase("include");
    }
    if (entry.is_map()) merged.reserve(entry.keys().size());
    overlay(merged, std::move(entry));
    drop_known_nulls(merged);
    return merged;
  }

 private:
  std::unordered_map<std::string, Value> merged_;
};

// The path of the first value in `wanted` that `actual` lacks, or gives otherwise. Empty if there is none.
std::string first_difference(const Value& wanted, const Value* actual, const std::string& path) {
  if (wanted.is_null()) return "";
  if (actual == nullptr) return wanted.is_scalar() || !wanted.items().empty() ? path : "";
  if (wanted.is_scalar()) return wanted.text() == actual->text() ? "" : path;
  for (std::size_t i = 0; i < wanted.items().size(); ++i) {
    const Value& item = wanted.items()[i];
    std::string key = wanted.is_map() ? wanted.keys()[i] : std::to_string(i);
    if (wanted.is_list() && item.is_map() && item.given("name") != nullptr) key = item.find("name")->text();
    std::string inner = first_difference(item, actual->find(key), path + "." + key);
    if (!inner.empty()) return inner;
  }
  return "";
}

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
    expanded.reserve(listed->items().size());
    JobIncludes includes;
    for (const Value& entry : listed->items()) expanded.push(includes.expand(entry));
    expanded.set_place(listed->place());
    Value resolved = Fields::read(nested("jobs", std::move(expanded)), declare_list, "workload");
    fields.accept("jobs", std::move(*resolved.find("jobs")));
  }

  [[nodiscard]] workload::Prepared prepare(const workload::Cluster& cluster) const override {
    return prepare_together(jobs_, cluster);
  }

  [[nodiscard]] std::optional<int> own_accelerators() const override {
    return static_cast<int>(std::min<std::int64_t>(total_accelerators(jobs_), max_accelerators));
  }

 private:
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
};

}  // namespace

workload::WorkloadKind jobs_kind() { return {"jobs", std::make_unique<JobsWorkload>}; }

void warn_of_hardware_in_jobs(const Value& document, Warnings& warnings) {
  const Value& section = *document.find("workload");
  if (section.find("kind")->text() != "jobs") return;
  JobIncludes includes;
  for (const Value& entry : section.find("jobs")->items()) {
    const Value* include = entry.given("include");
    if (include == nullptr) continue;
    for (const char* shared : shared_sections) {
      const Value* wanted = includes.included_by(*include).find(shared);
      const std::string key = wanted != nullptr ? first_difference(*wanted, document.find(shared), shared) : "";
      if (key.empty()) continue;
      warnings.add("job_hardware_ignored",
                   fmt::format("{}a job includes its own {}, which is not used: jobs share the scenario's system, with "
                               "its device, and its network. To use it, include it at the top of the scenario.",
                               include->place().prefix(), key));
      return;
    }
  }
}

}  // namespace orrery::scenario
