#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "core/hash.h"
#include "system/collectives/planner.h"
#include "workload/job.h"

namespace orrery::system {

// A program's collectives, slot by slot.
struct ProgramCalls {
  std::vector<Index> slots;               // those that have any
  std::vector<std::vector<Index>> tasks;  // for each slot, in program order
  std::vector<Index> call_of_op;          // a collective's place in its slot's list

  explicit ProgramCalls(const workload::Program& program);
  // The slot that `rank` gives to a group, or no_index if it runs no collective there.
  [[nodiscard]] Index slot_for(const workload::Job& job, Rank rank, GroupId group) const;
};

// Matches collectives across ranks, by their place in program order within the group, and has them planned.
class Matcher {
 public:
  Matcher(const workload::Job& job, std::span<const ProgramCalls> calls, Planner& planner, Warnings& warnings)
      : job_(job), calls_(calls), planner_(planner), warnings_(warnings) {}

  // The index of the group's communicator. `members` is the group in the order that its algorithms see.
  Index match(GroupId group, std::span<const Rank> members, const GroupShape& shape);

  std::vector<Communicator> take() { return std::move(communicators_); }

 private:
  // A (program, slot) that some of the members have.
  struct Role {
    Rank example;
    const workload::Program* program;
    const std::vector<Index>* tasks;
  };
  struct Cast {
    GroupId group;
    std::span<const Rank> members;
    std::vector<Role> roles{};
    std::vector<Index> role_of_member{};
  };

  void converse(const Cast& cast, Communicator& communicator);
  Call combine(const Cast& cast, const std::vector<Index>& tasks, std::size_t place);

  const workload::Job& job_;
  std::span<const ProgramCalls> calls_;
  Planner& planner_;
  Warnings& warnings_;
  std::vector<Communicator> communicators_;
  std::unordered_map<std::vector<Index>, Index, SequenceHash> known_;
  std::vector<Index> key_;
};

}  // namespace orrery::system
