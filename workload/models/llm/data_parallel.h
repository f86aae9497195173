#pragma once

#include <map>
#include <tuple>

#include "workload/models/llm/pass_writer.h"
#include "workload/models/llm/plan.h"

namespace orrery::workload::llm {

// Issues the collectives that keep the copies of a rank's weights alike. They share a stream, as they would a
// communicator, and each call returns the last operation that it issued, or `no_index`.
class DataParallel {
 public:
  DataParallel(const Plan& plan, PassWriter& writer)
      : settings_(plan.settings()), layout_(plan.layout()), writer_(writer) {}

  // Makes sharded weights whole.
  Index gather(Weights weights);
  // Sums gradients within the shard group and, if `is_final`, between the groups.
  Index reduce(Weights weights, bool is_final, Index micro_batch = no_index);

  // Memory that whole weights and whole gradients take while a pass needs them, where they are otherwise sharded.
  [[nodiscard]] Bytes gathered_bytes(Weights weights) const;
  [[nodiscard]] Bytes unreduced_bytes(Weights weights) const;

 private:
  struct Part {
    Weights weights;
    Sharing sharing;
    Slot shard;
    Slot replicas;
  };

  [[nodiscard]] std::array<Part, 2> parts(Weights weights) const;
  [[nodiscard]] Bytes sharded_bytes(Weights weights, double element) const;
  Index task(Slot slot, Collective collective, double bytes, Bytes allocates, Bytes frees);

  const Settings& settings_;
  const Layout& layout_;
  PassWriter& writer_;
  std::map<std::tuple<Slot, Collective, double>, Index> tasks_;
};

}  // namespace orrery::workload::llm
