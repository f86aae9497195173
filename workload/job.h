#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/error.h"
#include "workload/groups.h"
#include "workload/program.h"

namespace orrery::workload {

// A parallel dimension.
struct RankAxis {
  std::string name;
  int size;
};

// One of several jobs that have been made into one. Its ranks are numbered by `layout`, from `first` on.
struct TenantLayout {
  Rank first;
  std::vector<RankAxis> layout;
};

// Which program each rank runs, as a table over a few digits of the rank.
struct Grid {
  int ranks = 0;
  std::vector<Digit> axes{};          // the lowest first; with none, all ranks run one program
  std::vector<ProgramId> programs{};  // the first axis varies fastest

  [[nodiscard]] ProgramId program_of(Rank rank) const {
    if (std::ssize(programs) == ranks) return programs[static_cast<Index>(rank)];
    int entry = 0;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) entry = entry * axis->size + axis->of(rank);
    return programs[static_cast<Index>(entry)];
  }
  // The lowest rank that an entry of `programs` is for.
  [[nodiscard]] Rank first_rank_of(std::size_t entry) const;
  [[nodiscard]] std::int64_t ranks_running(ProgramId program) const;
};

// What the slots of one rank name.
struct RankSlots {
  const Groups& groups;
  Rank rank;
  std::size_t count;

  [[nodiscard]] GroupId operator[](SlotId slot) const { return groups.named_by(rank, slot); }
  [[nodiscard]] std::size_t size() const { return count; }
  [[nodiscard]] IdRange<SlotId> ids() const { return {count}; }
};

// A few programs, and for each rank which one it runs and what its slots mean. Every reader and generator yields one.
// A rank gives a group that runs collectives at most one slot.
struct Job {
  std::string title;
  IdVector<ProgramId, Program> programs;
  Grid grid;
  Groups groups;
  IdVector<GroupNameId, std::string> group_names;
  std::vector<std::string> algorithms;  // files that tasks name as their own algorithm

  std::vector<RankAxis> layout;              // how ranks are numbered, the fastest-varying axis first; may be empty
  std::vector<TenantLayout> tenant_layouts;  // in its place, if this is several jobs side by side
  std::vector<std::string> local_groups;     // names of groups that belong inside one scale-up domain

  [[nodiscard]] int ranks() const { return grid.ranks; }
  [[nodiscard]] ProgramId program_index(Rank rank) const { return grid.program_of(rank); }
  [[nodiscard]] const Program& program(Rank rank) const { return programs[program_index(rank)]; }
  [[nodiscard]] RankSlots slots(Rank rank) const { return {groups, rank, program(rank).slots}; }
  [[nodiscard]] Rank member(const Group& group, int position) const { return groups.member(group, position); }
  [[nodiscard]] const std::string& name_of(GroupId group) const { return group_names[groups[group].name]; }
};

// Lists a job's groups, and then its ranks in order, after those that `all` has. `first_program` and `first_name` are
// where its programs and its groups' names start among those of `all`.
void append_listed(const Job& job, ProgramId first_program, GroupNameId first_name, Job& all);

// A job is either listed, with `group`, `channel` and `rank`, or regular, with `grid` and `family`. A regular job is
// folded in a time that hardly depends on how many ranks it has.
class JobBuilder {
 public:
  // Equal programs get one id.
  ProgramId program(Program program);
  GroupNameId name(const std::string& group_name);

  GroupId group(GroupNameId name, Rank first, int size, Rank stride = 1, GroupKind kind = GroupKind::subgroup);
  GroupId group(GroupNameId name, std::span<const Rank> members, GroupKind kind = GroupKind::subgroup);
  GroupId channel(GroupNameId name, Rank from, Rank to) { return group(name, from, 2, to - from, GroupKind::channel); }
  // Adds the next rank, with a group for each of the program's slots. A slot that it never uses may name none.
  void rank(ProgramId program, std::span<const GroupId> slots);
  void rank(ProgramId program, std::initializer_list<GroupId> slots) {
    rank(program, std::span(slots.begin(), slots.end()));
  }

  // Gives all the ranks at once. It comes before any family.
  void grid(Grid grid);
  void family(const Family& family) { job_.groups.add(family, job_.ranks()); }

  // A subgroup that holds every rank becomes a cluster group.
  Job build(std::string title) &&;

 private:
  Job job_;
  std::unordered_multimap<std::uint64_t, ProgramId> programs_;
  std::unordered_map<std::string, GroupNameId> names_;
};

// What a reader or generator may know of the run.
struct Context {
  int accelerators;
  std::vector<int> dimensions;  // the sizes of the network's tiers, innermost first
  Warnings& warnings;
};

}  // namespace orrery::workload
