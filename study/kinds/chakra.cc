#include "workload/traces/chakra/chakra.h"

#include "study/workloads.h"

namespace orrery::study {
namespace {

class ChakraWorkload final : public Workload {
 public:
  void declare(Fields& fields) override { workload::declare(fields, settings_); }
  workload::Job make_job(const Cluster& cluster, Warnings& warnings) override {
    return workload::make_job(settings_, cluster.context(warnings));
  }
  std::optional<int> own_accelerators() override {
    return std::max(workload::count_trace_files(settings_.path.text), 1);
  }
  [[nodiscard]] bool shares_job() const override { return true; }

 private:
  workload::Chakra settings_;
};

}  // namespace

std::unique_ptr<Workload> chakra_workload() { return std::make_unique<ChakraWorkload>(); }

}  // namespace orrery::study
