#include "workload/job.h"

#include <algorithm>
#include <stdexcept>

namespace orrery::workload {
namespace {

void add_rank(ProgramId program, std::span<const GroupId> slots, Job& job) {
  Grid& grid = job.grid;
  grid.programs.push_back(program);
  ++grid.ranks;
  grid.axes.assign(1, {1, grid.ranks});
  job.groups.bind(slots);
}

}  // namespace

Rank Grid::first_rank_of(std::size_t entry) const {
  Rank rank = 0;
  auto rest = static_cast<int>(entry);
  for (const Digit& axis : axes) {
    rank += rest % axis.size * axis.stride;
    rest /= axis.size;
  }
  return rank;
}

std::int64_t Grid::ranks_running(ProgramId program) const {
  return std::ranges::count(programs, program) * (ranks / std::ssize(programs));
}

void append_listed(const Job& job, ProgramId first_program, GroupNameId first_name, Job& all) {
  const Rank first_rank = all.ranks();
  const std::size_t first_group = all.groups.size();
  std::vector<Rank> members;
  for (const GroupId id : job.groups.ids()) {
    Group group = job.groups[id];
    group.name = GroupNameId::at(first_name.number() + group.name.number());
    if (group.listed == no_index) {
      group.first += first_rank;
      all.groups.add(group);
      continue;
    }
    members.clear();
    for (int position = 0; position < group.size; ++position)
      members.push_back(first_rank + job.member(group, position));
    all.groups.add(group.kind, group.name, members);
  }
  std::vector<GroupId> named;
  for (Rank rank = 0; rank < job.ranks(); ++rank) {
    const RankSlots slots = job.slots(rank);
    named.clear();
    for (const SlotId slot : slots.ids()) {
      const GroupId group = slots[slot];
      named.push_back(group.exists() ? GroupId::at(first_group + group.number()) : GroupId{});
    }
    add_rank(ProgramId::at(first_program.number() + job.program_index(rank).number()), named, all);
  }
}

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
  return job_.groups.add(kind, name, members);
}

void JobBuilder::rank(ProgramId program, std::span<const GroupId> slots) {
  const Index needed = job_.programs[program].slots;
  if (slots.size() < needed) throw std::logic_error("a rank leaves some of its program's slots unbound");
  add_rank(program, slots.first(needed), job_);
}

void JobBuilder::grid(Grid grid) {
  int below = 1;
  std::int64_t entries = 1;
  for (const Digit& axis : grid.axes) {
    if (axis.stride % below != 0) throw std::logic_error("the axes of a grid overlap");
    below = axis.span();
    entries *= axis.size;
  }
  if (grid.ranks % below != 0 || entries != std::ssize(grid.programs))
    throw std::logic_error("the axes of a grid do not suit its ranks and programs");
  job_.grid = std::move(grid);
}

Job JobBuilder::build(std::string title) && {
  job_.title = std::move(title);
  job_.groups.find_clusters(job_.ranks());
  return std::move(job_);
}

}  // namespace orrery::workload
