#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/error.h"
#include "workload/program.h"

namespace orrery::workload {

enum class GroupKind : std::uint8_t {
  cluster,   // all ranks, or those that differ only in some of the network's dimensions
  subgroup,  // any other set that runs collectives
  channel,   // a sender, then a receiver; their messages match first in, first out
};

struct Group {
  GroupKind kind = GroupKind::subgroup;
  GroupNameId name{};
  int size = 0;
  Rank first = 0;
  Rank stride = 1;
  Index listed = no_index;  // where its members start in Job::listed_members, if no stride gives them
};

struct RankAxis {
  std::string name;
  int size;
};

// A few programs, and for each rank which one it runs and what its slots mean. Every reader and generator yields one.
// A rank gives a group that runs collectives at most one slot.
struct Job {
  std::string title;
  IdVector<ProgramId, Program> programs;
  std::vector<ProgramId> program_of_rank;
  std::vector<std::size_t> first_slot{0};  // an entry for each rank, and one more
  std::vector<GroupId> slot_groups;
  IdVector<GroupId, Group> groups;
  std::vector<Rank> listed_members;
  IdVector<GroupNameId, std::string> group_names;
  std::vector<std::string> algorithms;  // files that tasks name as their own algorithm

  std::vector<RankAxis> layout;           // how ranks are numbered, the fastest-varying axis first; may be empty
  std::vector<std::string> local_groups;  // names of groups that belong inside one scale-up domain

  [[nodiscard]] int ranks() const { return static_cast<int>(program_of_rank.size()); }
  [[nodiscard]] ProgramId program_index(Rank rank) const { return program_of_rank[static_cast<Index>(rank)]; }
  [[nodiscard]] const Program& program(Rank rank) const { return programs[program_index(rank)]; }
  [[nodiscard]] std::span<const GroupId> slots(Rank rank) const {
    const auto index = static_cast<Index>(rank);
    return {slot_groups.data() + first_slot[index], slot_groups.data() + first_slot[index + 1]};
  }
  [[nodiscard]] Rank member(const Group& group, int position) const {
    return group.listed == no_index ? group.first + position * group.stride
                                    : listed_members[group.listed + static_cast<Index>(position)];
  }
  [[nodiscard]] const std::string& name_of(GroupId group) const { return group_names[groups[group].name]; }
};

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
