#include "workload/models/llm/workload.h"

#include "workload/kinds.h"
#include "workload/models/llm/choices.h"
#include "workload/models/llm/figures.h"
#include "workload/models/llm/huggingface.h"
#include "workload/models/llm/llm.h"

namespace orrery::workload {
namespace llm {

void LlmWorkload::declare(Fields& fields, const Kinds& /*kinds*/) { llm::declare(fields, *settings_); }

Prepared LlmWorkload::prepare(const Cluster& cluster) const {
  Prepared prepared;
  warn_of_guesses(settings_->model, prepared.warnings);
  const auto plan = std::make_shared<const Plan>(*settings_, cluster.accelerators);
  if (settings_->parallel.virtual_stages > plan->layout().virtual_stages) {
    prepared.warnings.add("virtual_stages_unused",
                          "workload.parallel.virtual_stages has no effect, as there is only one stage.");
  }
  prepared.job = make_job(*plan);
  // The plan points into the settings, so the function keeps both.
  prepared.figures = [settings = settings_, plan, cluster](const Result& result) {
    return figures_of(*plan, cluster, result);
  };
  return prepared;
}

std::vector<Choice> LlmWorkload::choices(const Cluster& cluster) const { return layout_choices(*settings_, cluster); }

std::vector<std::string> LlmWorkload::idle_keys(const Cluster& cluster) const {
  return idle_layout_keys(*settings_, cluster.accelerators);
}

}  // namespace llm

WorkloadKind llm_kind() { return {"llm", std::make_unique<llm::LlmWorkload>}; }

}  // namespace orrery::workload
