#include "workload/models/llm/llm.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "workload/models/llm/stage_program.h"

namespace orrery::workload::llm {
namespace {

int expert_position(const Layout& layout, Rank rank) { return rank / layout.expert_tensor % layout.expert; }

// Makes the groups and channels that the programs use, and holds each rank's.
class Wiring {
 public:
  Wiring(JobBuilder& builder, int ranks, std::bitset<slot_count> used)
      : builder_(builder), ranks_(ranks), used_(used) {}

  // Divides all ranks into groups of `size` that lie `stride` apart.
  void groups(Slot slot, const char* name, int size, int stride) {
    if (!used_[slot]) return;
    const Index label = builder_.name(name);
    for (Rank block = 0; block < ranks_; block += size * stride) {
      for (Rank first = block; first < block + stride; ++first) join(slot, label, first, size, stride);
    }
  }

  // Groups the ranks of the first stage with those of the last.
  void ends(Slot slot, const char* name, int stage_ranks) {
    if (!used_[slot]) return;
    const Index label = builder_.name(name);
    for (Rank first = 0; first < stage_ranks; ++first) join(slot, label, first, 2, ranks_ - stage_ranks);
  }

  // Within each such group, a channel to the member `step` places on. It fills `out` and the slot after it.
  void channels(Slot out, const char* name, int size, int stride, int step, bool wraps) {
    if (!used_[out]) return;
    const Index label = builder_.name(name);
    for (Rank from = 0; from < ranks_; ++from) {
      const int place = from / stride % size;
      if (!wraps && (place + step < 0 || place + step >= size)) continue;
      const Rank to = from + ((place + step + size) % size - place) * stride;
      column(out)[static_cast<Index>(from)] = column(out + 1)[static_cast<Index>(to)] =
          builder_.channel(label, from, to);
    }
  }

  [[nodiscard]] std::array<GroupId, slot_count> of(Rank rank) const {
    std::array<GroupId, slot_count> slots{};
    for (Index slot = 0; slot < slot_count; ++slot) {
      slots[slot] = columns_[slot].empty() ? GroupId{} : columns_[slot][static_cast<Index>(rank)];
    }
    return slots;
  }

 private:
  std::vector<GroupId>& column(Index slot) {
    if (columns_[slot].empty()) columns_[slot].assign(static_cast<Index>(ranks_), no_index);
    return columns_[slot];
  }

  void join(Slot slot, Index label, Rank first, int size, int stride) {
    const GroupId group = builder_.group(label, first, size, stride);
    std::vector<GroupId>& bound = column(slot);
    for (int i = 0; i < size; ++i) bound[static_cast<Index>(first + i * stride)] = group;
  }

  JobBuilder& builder_;
  int ranks_;
  std::bitset<slot_count> used_;
  std::array<std::vector<GroupId>, slot_count> columns_;
};

void connect(Wiring& wiring, const Layout& layout) {
  const int tensor = layout.tensor;
  const int stage = layout.stage_ranks();
  const int expert_ranks = layout.expert_tensor * layout.expert;
  const Sharing& dense = layout.dense_sharing;
  const Sharing& experts = layout.expert_sharing;
  wiring.groups(tensor_slot, "tensor", tensor, 1);
  wiring.groups(context_slot, "context", layout.context, tensor);
  wiring.groups(shard_slot, "data", dense.shard, tensor);
  wiring.groups(replica_slot, "replicas", dense.replicas, tensor * dense.shard);
  wiring.groups(expert_tensor_slot, "expert tensor", layout.expert_tensor, 1);
  wiring.groups(expert_slot, "expert", layout.expert, layout.expert_tensor);
  wiring.groups(expert_shard_slot, "expert data", experts.shard, expert_ranks);
  wiring.groups(expert_replica_slot, "expert replicas", experts.replicas, expert_ranks * experts.shard);
  wiring.ends(embedding_slot, "embedding", stage);
  wiring.channels(ring_out, "context ring", layout.context, tensor, 1, true);
  wiring.channels(activations_out, "pipeline forward", layout.pipeline, stage, 1, layout.virtual_stages > 1);
  wiring.channels(gradients_out, "pipeline backward", layout.pipeline, stage, -1, layout.virtual_stages > 1);
}

void check_size(const Plan& plan) {
  const Layout& layout = plan.layout();
  const std::int64_t passes = std::int64_t{layout.micro_batches} * plan.settings().model.layers;
  if (plan.load().imbalance < 1 + 1e-9 || passes * layout.expert <= max_layer_passes) return;
  throw SettingError(
      "workload.routing",
      fmt::format("gives each of {} its own work, and with {} that passes the limit of {} layer passes. "
                  "Use a smaller batch.",
                  counted(layout.expert, "expert rank"), counted(passes, "layer run"), with_commas(max_layer_passes)));
}

std::string title_of(const Settings& settings, const Layout& layout) {
  const double count = parameters(settings.model);
  std::string title = fmt::format("{} ({:.4g} {} parameters), batch {} × {} tokens", settings.model.name,
                                  count / (count < 1e9 ? 1e6 : 1e9), count < 1e9 ? "M" : "B",
                                  with_commas(layout.global_batch), with_commas(settings.sequence_length));
  for (const auto& [name, size] : {std::pair{"tensor", layout.tensor},
                                   {"context", layout.context},
                                   {"pipeline", layout.pipeline},
                                   {"data", layout.data},
                                   {"expert", layout.expert}}) {
    if (size > 1) title += fmt::format(", {} {}", name, size);
  }
  return title;
}

}  // namespace

Job make_job(const Plan& plan) {
  check_size(plan);
  const Layout& layout = plan.layout();
  JobBuilder builder;
  std::bitset<slot_count> used;
  std::vector<Index> programs;  // by stage, then by expert position
  for (int index = 0; index < layout.pipeline; ++index) {
    std::map<std::vector<std::vector<const Block*>>, Index> known;
    for (int position = 0; position < layout.expert; ++position) {
      const Stage stage = plan.stage(index, position);
      const auto [entry, is_new] = known.try_emplace(stage.chunks);
      if (is_new) {
        Program program = stage_program(plan, stage);
        for (const Task& task : program.tasks) {
          if (task.slot != no_index) used.set(task.slot);
        }
        entry->second = builder.program(std::move(program));
      }
      programs.push_back(entry->second);
    }
  }

  const int ranks = layout.stage_ranks() * layout.pipeline;
  Wiring wiring(builder, ranks, used);
  connect(wiring, layout);
  for (Rank rank = 0; rank < ranks; ++rank) {
    const int kind = rank / layout.stage_ranks() * layout.expert + expert_position(layout, rank);
    builder.rank(programs[static_cast<Index>(kind)], wiring.of(rank));
  }
  Job job = std::move(builder).build(title_of(plan.settings(), layout));
  job.layout = {
      {"tensor", layout.tensor}, {"context", layout.context}, {"data", layout.data}, {"pipeline", layout.pipeline}};
  job.local_groups = {"tensor", "expert tensor", "expert"};
  return job;
}

Stage stage_of(const Plan& plan, Rank rank) {
  return plan.stage(rank / plan.layout().stage_ranks(), expert_position(plan.layout(), rank));
}

}  // namespace orrery::workload::llm
