#include "system/matching.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text.h"

namespace orrery::system {

using workload::Task;

ProgramCalls::ProgramCalls(const workload::Program& program) : tasks(program.slots), call_of_op(program.ops.size()) {
  for (Index op = 0; op < program.ops.size(); ++op) {
    const Task& task = program.task_of(op);
    if (task.kind != workload::TaskKind::collective || task.slot == no_index) continue;
    if (tasks[task.slot].empty()) slots.push_back(task.slot);
    call_of_op[op] = static_cast<Index>(tasks[task.slot].size());
    tasks[task.slot].push_back(program.ops[op].task);
  }
}

Index ProgramCalls::slot_for(const workload::Job& job, Rank rank, GroupId group) const {
  const std::span<const GroupId> bound = job.slots(rank);
  const auto slot = std::ranges::find_if(slots, [&](Index candidate) { return bound[candidate] == group; });
  return slot == slots.end() ? no_index : *slot;
}

Index Matcher::match(GroupId group, std::span<const Rank> members, const GroupShape& shape) {
  const workload::Group& listed = job_.groups[group];
  key_.assign({static_cast<Index>(listed.kind), static_cast<Index>(shape.size)});
  bool is_reordered = false;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Index program = job_.program_index(members[i]);
    key_.push_back(program);
    key_.push_back(calls_[program].slot_for(job_, members[i], group));
    is_reordered = is_reordered || members[i] != job_.member(listed, static_cast<int>(i));
  }
  const std::size_t roles_end = key_.size();
  for (const GroupShape::Axis& axis : shape.axes)
    key_.insert(key_.end(), {Index(axis.dimension.size), Index(axis.level)});
  key_.insert(key_.end(), shape.uneven_domains.begin(), shape.uneven_domains.end());
  // A root is a position in the list, so a group that has been put in another order cannot share a plan that has one.
  const auto is_rooted = [](const Task& task) {
    return task.kind == workload::TaskKind::collective && has_root(task.collective);
  };
  if (is_reordered && std::ranges::any_of(job_.program(members.front()).tasks, is_rooted))
    key_.insert(key_.end(), {no_index, group});

  const auto [entry, is_new] = known_.try_emplace(key_, static_cast<Index>(communicators_.size()));
  if (!is_new) return entry->second;
  Communicator communicator{.shape = shape, .is_subgroup = listed.kind == workload::GroupKind::subgroup};
  Cast cast{group, members};
  std::map<std::pair<Index, Index>, Index> roles;
  for (std::size_t i = 2; i < roles_end; i += 2) {
    const Index program = key_[i];
    const Index slot = key_[i + 1];
    communicator.lacks_member = communicator.lacks_member || slot == no_index;
    const auto [role, is_first] =
        roles.try_emplace({program, slot}, slot == no_index ? no_index : static_cast<Index>(cast.roles.size()));
    if (is_first && slot != no_index)
      cast.roles.push_back({members[i / 2 - 1], &job_.programs[program], &calls_[program].tasks[slot]});
    cast.role_of_member.push_back(role->second);
  }
  converse(cast, communicator);
  communicators_.push_back(std::move(communicator));
  return entry->second;
}

void Matcher::converse(const Cast& cast, Communicator& communicator) {
  std::size_t count = 0;
  for (const Role& role : cast.roles) count = std::max(count, role.tasks->size());
  std::unordered_map<std::vector<Index>, Index, SequenceHash> plan_of_tasks;
  std::unordered_multimap<std::int64_t, Index> plans_by_size;
  std::vector<Index> tasks(cast.roles.size());
  communicator.calls.reserve(count);
  for (std::size_t place = 0; place < count; ++place) {
    for (std::size_t i = 0; i < tasks.size(); ++i)
      tasks[i] = place < cast.roles[i].tasks->size() ? (*cast.roles[i].tasks)[place] : no_index;
    const auto [entry, is_new] = plan_of_tasks.try_emplace(tasks);
    if (is_new) {
      Call call = combine(cast, tasks, place);
      auto [known, end] = plans_by_size.equal_range(call.bytes.count);
      known = std::find_if(known, end, [&](const auto& plan) { return communicator.plans[plan.second].call == call; });
      if (known == end) {
        known = plans_by_size.emplace(call.bytes.count, static_cast<Index>(communicator.plans.size()));
        communicator.plans.push_back(planner_.plan(std::move(call), communicator));
      }
      entry->second = known->second;
    }
    communicator.calls.push_back(entry->second);
  }
}

Call Matcher::combine(const Cast& cast, const std::vector<Index>& tasks, std::size_t place) {
  const auto task_of = [&](std::size_t role) -> const Task& { return cast.roles[role].program->tasks[tasks[role]]; };
  const auto lead = static_cast<std::size_t>(std::ranges::find_if(tasks, [](Index task) { return task != no_index; }) -
                                             tasks.begin());
  const Task& first = task_of(lead);
  const auto both_sides = [&](std::size_t role) {
    const auto side = [&](std::size_t which) {
      const Task& task = task_of(which);
      return fmt::format("rank {} has {} {} of {}", cast.roles[which].example, name_of(task.collective),
                         in_quotes(task.name), counted(task.bytes.count, "byte"));
    };
    return fmt::format("ranks disagree on collective {} of group {}: {}, and {}.", place + 1,
                       in_quotes(job_.name_of(cast.group)), side(lead), side(role));
  };

  const Rank root = job_.member(job_.groups[cast.group], first.root);
  Call call{.op = first.collective, .bytes = first.bytes, .priority = first.priority, .recorded = first.recorded};
  if (has_root(call.op)) call.root = static_cast<int>(std::ranges::find(cast.members, root) - cast.members.begin());
  bool is_uneven = false;
  for (std::size_t role = lead; role < tasks.size(); ++role) {
    if (tasks[role] == no_index) continue;
    const Task& task = task_of(role);
    if (task.collective != first.collective) throw InputError(both_sides(role));
    if (task.bytes != first.bytes && !is_uneven && call.op != Collective::all_to_all && !has_root(call.op) &&
        !call.recorded) {
      warnings_.add("collective_sizes_differ", both_sides(role) + " The largest size is used.");
    }
    if (has_root(call.op) && task.root != first.root) {
      warnings_.add("collective_roots_differ",
                    both_sides(role) + fmt::format(" They name different roots, and rank {} is used.", root));
    }
    is_uneven = is_uneven || task.bytes != first.bytes;
    call.bytes = std::max(call.bytes, task.bytes);
    call.priority = std::max(call.priority, task.priority);
    if (task.recorded) call.recorded = std::min(*task.recorded, call.recorded.value_or(Time::never()));
    if (task.algorithm != no_index) call.file = job_.algorithms[task.algorithm];
  }
  if (is_uneven && call.op == Collective::all_to_all) {
    std::vector<double>& shares = first.uneven == workload::Uneven::sent ? call.senders : call.receivers;
    for (const Index role : cast.role_of_member) {
      shares.push_back(role == no_index || tasks[role] == no_index ? 0
                                                                   : task_of(role).bytes.real() / call.bytes.real());
    }
  }
  return call;
}

}  // namespace orrery::system
