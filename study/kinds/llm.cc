#include "workload/models/llm/llm.h"

#include "study/llm/bounds.h"
#include "study/llm/choices.h"
#include "study/llm/figures.h"
#include "workload/models/llm/huggingface.h"

namespace orrery::study {
namespace {

using workload::llm::Plan;

class LlmWorkload final : public Workload {
 public:
  void declare(Fields& fields) override { workload::llm::declare(fields, settings_); }
  workload::Job make_job(const Cluster& cluster, Warnings& warnings) override {
    warn_of_guesses(settings_.model, warnings);
    return workload::llm::make_job(Plan(settings_, cluster.accelerators));
  }
  void annotate(const Cluster& cluster, Result& result, Warnings& warnings) const override {
    llm::add_figures(Plan(settings_, cluster.accelerators), cluster, result, warnings);
  }

  [[nodiscard]] Bounds bounds(const Cluster& cluster) override {
    return llm::lower_bounds(Plan(settings_, cluster.accelerators), cluster);
  }
  [[nodiscard]] std::vector<Choice> choices(const Cluster& cluster) override {
    return llm::layout_choices(settings_, cluster);
  }
  [[nodiscard]] std::vector<std::string> idle_keys(const Cluster& cluster) override {
    return llm::idle_layout_keys(settings_, cluster.accelerators);
  }

 private:
  workload::llm::Settings settings_;
};

}  // namespace

std::unique_ptr<Workload> llm_workload() { return std::make_unique<LlmWorkload>(); }

}  // namespace orrery::study
