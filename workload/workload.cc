#include "workload/workload.h"

namespace orrery::workload {

void declare(Fields& fields, std::shared_ptr<const Workload>& workload, const Kinds& kinds) {
  std::vector<Fields::Variant> variants;
  variants.reserve(kinds.workloads.size());
  for (const WorkloadKind& kind : kinds.workloads) {
    variants.push_back({kind.name, [&](Fields& keys) {
                          std::unique_ptr<Workload> made = kind.make();
                          made->declare(keys, kinds);
                          workload = std::move(made);
                        }});
  }
  fields.kinds("What the ranks do: a model to generate, traces to replay, one collective, or several jobs.", variants);
}

}  // namespace orrery::workload
