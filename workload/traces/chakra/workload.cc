// `kind: chakra`: a Chakra execution trace for each rank.

#include <algorithm>

#include "workload/kinds.h"
#include "workload/traces/chakra/chakra.h"

namespace orrery::workload {
namespace {

class ChakraWorkload final : public Workload {
 public:
  void declare(Fields& fields, const Kinds& /*kinds*/) override { workload::declare(fields, settings_); }

  [[nodiscard]] Prepared prepare(const Cluster& cluster) const override {
    Prepared prepared;
    prepared.job = make_job(settings_, cluster.context(prepared.warnings));
    return prepared;
  }

  [[nodiscard]] std::optional<int> own_accelerators() const override {
    return std::max(count_trace_files(settings_.path.text), 1);
  }
  [[nodiscard]] bool is_worth_caching() const override { return true; }

 private:
  Chakra settings_;
};

}  // namespace

WorkloadKind chakra_kind() { return {"chakra", std::make_unique<ChakraWorkload>}; }

}  // namespace orrery::workload
