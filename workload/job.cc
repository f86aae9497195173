#include "workload/job.h"

#include <stdexcept>

namespace orrery::workload {

ProgramId JobBuilder::program(Program program) {
  const std::uint64_t hash = program.hash();
  for (auto [known, end] = programs_.equal_range(hash); known != end; ++known) {
    if (job_.programs[known->second] == program) return known->second;
  }
  const ProgramId id = job_.programs.add(std::move(program));
  programs_.emplace(hash, id);
  return id;
}

GroupNameId JobBuilder::name(const std::string& group_name) {
  const auto [entry, is_new] = names_.try_emplace(group_name, GroupNameId::at(names_.size()));
  if (is_new) job_.group_names.push_back(group_name);
  return entry->second;
}

GroupId JobBuilder::group(GroupNameId name, Rank first, int size, Rank stride, GroupKind kind) {
  return job_.groups.add({.kind = kind, .name = name, .size = size, .first = first, .stride = stride});
}

GroupId JobBuilder::group(GroupNameId name, std::span<const Rank> members, GroupKind kind) {
  const Rank stride = members.size() > 1 ? members[1] - members[0] : 1;
  const GroupId id = group(name, members.front(), static_cast<int>(members.size()), stride, kind);
  for (std::size_t i = 2; i < members.size(); ++i) {
    if (members[i] - members[i - 1] == stride) continue;
    job_.groups[id].listed = static_cast<Index>(job_.listed_members.size());
    job_.listed_members.insert(job_.listed_members.end(), members.begin(), members.end());
    break;
  }
  return id;
}

void JobBuilder::rank(ProgramId program, std::span<const GroupId> slots) {
  const Index needed = job_.programs[program].slots;
  if (slots.size() < needed) throw std::logic_error("a rank leaves some of its program's slots unbound");
  job_.program_of_rank.push_back(program);
  job_.slot_groups.insert(job_.slot_groups.end(), slots.begin(), slots.begin() + needed);
  job_.first_slot.push_back(job_.slot_groups.size());
}

Job JobBuilder::build(std::string title) && {
  job_.title = std::move(title);
  for (Group& group : job_.groups) {
    if (group.kind == GroupKind::subgroup && group.size == job_.ranks()) group.kind = GroupKind::cluster;
  }
  return std::move(job_);
}

}  // namespace orrery::workload
