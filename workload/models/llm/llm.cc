#include "workload/models/llm/llm.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "workload/models/llm/stage_program.h"

namespace orrery::workload::llm {
namespace {

using namespace layers;

int expert_position(const Layout& layout, Rank rank) { return rank / layout.expert_tensor % layout.expert; }

// Makes the groups and channels that the programs use, and holds each rank's.
class Wiring {
 public:
  Wiring(JobBuilder& builder, int ranks, const std::set<SlotId>& used) : builder_(builder), ranks_(ranks) {
    if (!used.empty()) columns_.resize(used.rbegin()->number() + 1);
    for (const SlotId slot : used) columns_[slot].resize(static_cast<std::size_t>(ranks));
  }

  // Divides all ranks into groups of `size` that lie `stride` apart.
  void groups(SlotId slot, const char* name, int size, int stride) {
    if (!is_used(slot)) return;
    const GroupNameId label = builder_.name(name);
    for (Rank start = 0; start < ranks_; start += size * stride) {
      for (Rank first = start; first < start + stride; ++first) join(slot, label, first, size, stride);
    }
  }

  // Pairs each rank of one stage with the rank in the same place of a later one.
  void pairs(SlotId slot, const char* name, int stage, int later, int stage_ranks) {
    if (!is_used(slot)) return;
    const GroupNameId label = builder_.name(name);
    for (Rank first = 0; first < stage_ranks; ++first)
      join(slot, label, stage * stage_ranks + first, 2, (later - stage) * stage_ranks);
  }

  // Within each group of `size`, a channel to the member `step` places on. It fills `out` and the slot after it.
  void channels(SlotId out, const char* name, int size, int stride, int step, bool wraps) {
    if (!is_used(out)) return;
    const GroupNameId label = builder_.name(name);
    for (Rank from = 0; from < ranks_; ++from) {
      const int place = from / stride % size;
      if (!wraps && (place + step < 0 || place + step >= size)) continue;
      const Rank to = from + ((place + step + size) % size - place) * stride;
      const GroupId channel = builder_.channel(label, from, to);
      columns_[out][static_cast<std::size_t>(from)] = channel;
      columns_[incoming(out)][static_cast<std::size_t>(to)] = channel;
    }
  }

  // Lasts until the next call.
  std::span<const GroupId> of(Rank rank) {
    row_.clear();
    for (const std::vector<GroupId>& column : columns_)
      row_.push_back(column.empty() ? GroupId{} : column[static_cast<std::size_t>(rank)]);
    return row_;
  }

 private:
  [[nodiscard]] bool is_used(SlotId slot) const { return slot.number() < columns_.size() && !columns_[slot].empty(); }

  void join(SlotId slot, GroupNameId label, Rank first, int size, int stride) {
    const GroupId group = builder_.group(label, first, size, stride);
    for (int i = 0; i < size; ++i) columns_[slot][static_cast<std::size_t>(first + i * stride)] = group;
  }

  JobBuilder& builder_;
  int ranks_;
  IdVector<SlotId, std::vector<GroupId>> columns_;  // each rank's group; empty if no program uses the slot
  std::vector<GroupId> row_;
};

void connect(Wiring& wiring, const Plan& plan) {
  const Layout& layout = plan.layout();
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
  for (int index = 0; index < layout.pipeline; ++index) {
    const int tied = plan.tied_stage(index).value_or(index);
    const int twin = plan.pipeline().twin(index).value_or(index);
    if (tied > index) wiring.pairs(embedding_slot, "embedding", index, tied, stage);
    if (twin > index) wiring.pairs(twin_slot, "twin stages", index, twin, stage);
  }
  wiring.channels(ring_out, "context ring", layout.context, tensor, 1, true);
  const std::vector<Route>& routes = plan.pipeline().routes();
  for (int number = 0; number < std::ssize(routes); ++number) {
    const Route& route = routes[static_cast<std::size_t>(number)];
    wiring.channels(route_slot(number), route.is_forward ? "pipeline forward" : "pipeline backward", layout.pipeline,
                    stage, route.step, route.wraps);
  }
}

void check_size(const Plan& plan) {
  const Layout& layout = plan.layout();
  const std::int64_t runs = std::int64_t{layout.micro_batches} * blocks_per_trip(plan.settings(), layout);
  if (plan.load().imbalance < 1 + 1e-9 || runs * layout.expert <= max_block_runs) return;
  throw SettingError("workload.routing",
                     fmt::format("gives each of {} its own work, and with {} each, that passes the limit of {}. "
                                 "Use a smaller batch.",
                                 counted(layout.expert, "expert rank"), counted(runs, "run") + " of a block of layers",
                                 with_commas(max_block_runs)));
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
  std::set<SlotId> used;
  std::vector<ProgramId> programs;  // by stage, then by expert position
  for (int index = 0; index < layout.pipeline; ++index) {
    std::map<std::vector<std::vector<const Module*>>, ProgramId> known;
    for (int position = 0; position < layout.expert; ++position) {
      const Stage stage = plan.stage(index, position);
      const auto [entry, is_new] = known.try_emplace(stage.chunks);
      if (is_new) {
        Program program = stage_program(plan, stage);
        for (const Task& task : program.tasks) {
          if (task.slot.exists()) used.insert(task.slot);
        }
        entry->second = builder.program(std::move(program));
      }
      programs.push_back(entry->second);
    }
  }

  const int ranks = layout.stage_ranks() * layout.pipeline;
  Wiring wiring(builder, ranks, used);
  connect(wiring, plan);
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
