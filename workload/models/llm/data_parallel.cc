#include "workload/models/llm/data_parallel.h"

#include <fmt/core.h>

namespace orrery::workload::llm {

std::array<DataParallel::Part, 2> DataParallel::parts(Weights weights) const {
  return {Part{{.dense = weights.dense}, layout_.dense_sharing, shard_slot, replica_slot},
          Part{{.expert = weights.expert}, layout_.expert_sharing, expert_shard_slot, expert_replica_slot}};
}

Bytes DataParallel::sharded_bytes(Weights weights, double element) const {
  Bytes bytes;
  for (const Part& part : parts(weights)) {
    if (part.sharing.shard > 1) bytes += Bytes::from(part.weights.all() * element);
  }
  return bytes;
}

Bytes DataParallel::gathered_bytes(Weights weights) const {
  return layout_.zero == 3 ? sharded_bytes(weights, settings_.element()) : Bytes{};
}

Bytes DataParallel::unreduced_bytes(Weights weights) const {
  return layout_.zero >= 2 ? sharded_bytes(weights, settings_.gradient_element()) : Bytes{};
}

Index DataParallel::task(Slot slot, Collective collective, double bytes, Bytes allocates, Bytes frees) {
  const auto [entry, is_new] = tasks_.try_emplace({slot, collective, bytes});
  if (!is_new) return entry->second;
  const bool is_expert = slot == expert_shard_slot || slot == expert_replica_slot;
  const bool joins_replicas = slot == replica_slot || slot == expert_replica_slot;
  entry->second =
      writer_.define({.kind = TaskKind::collective,
                      .name = fmt::format("{}{} {}", is_expert ? "expert " : "",
                                          gathers(collective) ? "weights" : "gradients", name_of(collective)),
                      .stream = writer_.stream(joins_replicas ? "replicas" : "data"),
                      .slot = slot,
                      .collective = collective,
                      .bytes = Bytes::from(bytes / settings_.what_if.compression(Axis::data)),
                      .allocates = allocates,
                      .frees = frees});
  return entry->second;
}

Index DataParallel::gather(Weights weights) {
  Index last = no_index;
  for (const Part& part : parts(weights)) {
    if (part.sharing.shard == 1 || part.weights.all() == 0) continue;
    const double own = part.weights.all() * settings_.element() / part.sharing.shard;
    last = writer_.launch(task(part.shard, Collective::all_gather, own, gathered_bytes(part.weights), {}));
  }
  return last;
}

Index DataParallel::reduce(Weights weights, bool is_final, Index micro_batch) {
  const Collective sum = layout_.zero == 0 ? Collective::all_reduce : Collective::reduce_scatter;
  Index last = no_index;
  for (const Part& part : parts(weights)) {
    if (part.sharing.shard == 1 || part.weights.all() == 0) continue;
    const double bytes = part.weights.all() * settings_.gradient_element();
    last = writer_.launch(task(part.shard, sum, bytes, {}, unreduced_bytes(part.weights)), micro_batch);
  }
  const Index scattered = last;
  for (const Part& part : parts(weights)) {
    if (!is_final || part.sharing.replicas == 1 || part.weights.all() == 0) continue;
    const double bytes = part.weights.all() * settings_.gradient_element() / part.sharing.shard;
    const Index across = task(part.replicas, Collective::all_reduce, bytes, {}, {});
    last = scattered == no_index ? writer_.launch(across, micro_batch) : writer_.follow(across, scattered, micro_batch);
  }
  return last;
}

}  // namespace orrery::workload::llm
