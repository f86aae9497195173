#include "workload/traces/text/text.h"

#include "study/workloads.h"

namespace orrery::study {
namespace {

class TextWorkload final : public Workload {
 public:
  void declare(Fields& fields) override { workload::declare(fields, settings_); }
  std::optional<int> own_accelerators() override {
    Warnings given_later;
    return workload::text::read_table(settings_.path.text, given_later).accelerators;
  }
  workload::Job make_job(const Cluster& cluster, Warnings& warnings) override {
    const workload::text::Table table = workload::text::read_table(settings_.path.text, warnings);
    return workload::make_job(settings_, table, cluster.context(warnings));
  }
  [[nodiscard]] bool shares_job() const override { return true; }

 private:
  workload::LayerTable settings_;
};

}  // namespace

std::unique_ptr<Workload> text_workload() { return std::make_unique<TextWorkload>(); }

}  // namespace orrery::study
