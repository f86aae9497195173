#include "workload/traces/kineto/kineto.h"

#include "study/workloads.h"

namespace orrery::study {
namespace {

class KinetoWorkload final : public Workload {
 public:
  void declare(Fields& fields) override { workload::declare(fields, settings_); }
  std::optional<int> own_accelerators() override { return profile().world_size; }
  workload::Job make_job(const Cluster& cluster, Warnings& warnings) override {
    return workload::make_job(settings_, profile(), cluster.context(warnings));
  }
  void annotate(const Cluster& /*cluster*/, Result& result, Warnings& /*warnings*/) const override {
    if (profile_) result.figures = workload::compare(*profile_, result);
  }

 private:
  const workload::kineto::Profile& profile() {
    if (profile_) return *profile_;
    return profile_.emplace(
        workload::kineto::read_profile(settings_.path.text, settings_.step, settings_.align_clocks));
  }

  workload::Kineto settings_;
  std::optional<workload::kineto::Profile> profile_;
};

}  // namespace

std::unique_ptr<Workload> kineto_workload() { return std::make_unique<KinetoWorkload>(); }

}  // namespace orrery::study
