#include "system/timeline/labels.h"

#include <fmt/core.h>

#include "core/text.h"

namespace orrery::system {
namespace {

using workload::Task;
using workload::TaskKind;

Activity activity_of(TaskKind kind) {
  if (communicates(kind)) return Activity::communication;
  if (kind == TaskKind::compute) return Activity::compute;
  if (kind == TaskKind::remote_memory) return Activity::memory;
  return kind == TaskKind::host ? Activity::host : Activity::idle;
}

Label describe(const Task& task, GroupId group, const PlacedJob& placed) {
  Label label{task.name, activity_of(task.kind), task.bytes};
  if (communicates(task.kind)) {
    const std::vector<std::string>& tiers = placed.network.topology->tier_names();
    const auto tier = group.exists() ? static_cast<Index>(placed.groups[group].tier) : no_index;
    label.operation = task.kind == TaskKind::collective ? name_of(task.collective) : "send_receive";
    label.tier = tier < tiers.size() ? tiers[tier] : "recorded";
    if (group.exists()) label.group = placed.job.name_of(group);
  }
  if (label.name.empty()) label.name = label.operation.empty() ? name_of(label.activity) : label.operation;
  return label;
}

// A class is named by the axes of the layout on which all its members agree.
IdVector<RankClassId, std::string> class_names(const workload::Job& job, const FoldedJob& folded) {
  IdVector<RankClassId, std::string> names(folded.ranks.size());
  int stride = 1;
  for (const workload::RankAxis& axis : job.layout) {
    const auto coordinate = [&](Rank rank) { return rank / stride % axis.size; };
    std::vector<bool> varies(names.size(), axis.size == 1);
    for (Rank rank = 0; rank < job.ranks(); ++rank) {
      const RankClassId own = folded.class_of(rank);
      if (coordinate(rank) != coordinate(folded.ranks[own].representative)) varies[own.number()] = true;
    }
    for (const RankClassId own : names.ids()) {
      if (varies[own.number()]) continue;
      names[own] += fmt::format("{}{} {}", names[own].empty() ? "" : ", ", axis.name,
                                coordinate(folded.ranks[own].representative));
    }
    stride *= axis.size;
  }
  for (const RankClassId own : names.ids()) {
    const RankClass& ranks = folded.ranks[own];
    names[own] += fmt::format("{}rank {}", names[own].empty() ? "" : ": ", ranks.representative);
    if (ranks.size > 1) names[own] += fmt::format(" (×{})", with_commas(ranks.size));
  }
  return names;
}

}  // namespace

Labels::Labels(const Recording& recording)
    : recording_(recording), class_names_(class_names(recording.placed->job, *recording.folded)) {}

Index Labels::index_of(OpRef op) {
  const PlacedJob& placed = *recording_.placed;
  const Rank rank = recording_.folded->ranks[op.rank].representative;
  const Task& task = recording_.task(op);
  const GroupId group = communicates(task.kind) && task.slot.exists() ? placed.job.slots(rank)[task.slot] : GroupId{};
  std::uint64_t origin = hash_of(placed.job.program_index(rank), recording_.ranks[op.rank].program->ops[op.op].task);
  if (group.exists()) origin = hash_of(origin, placed.groups[group].tier, placed.job.groups[group].name);
  const auto [known, is_new] = by_origin_.try_emplace(origin);
  if (!is_new) return known->second;
  const auto [entry, is_unlike] = by_content_.try_emplace(describe(task, group, placed), list_.size());
  if (is_unlike) list_.push_back(entry->first);
  known->second = entry->second;
  return known->second;
}

}  // namespace orrery::system
