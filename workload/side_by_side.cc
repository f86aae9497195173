#include "workload/side_by_side.h"

#include "core/text.h"

namespace orrery::workload {
namespace {

Program repeated(const Program& step, const Tenant& tenant, Index first_algorithm) {
  ProgramBuilder program;
  program.hold(step.resident);
  for (const std::string& stream : step.streams) program.lane(stream);  // their order is in the edges already
  for (Task task : step.tasks) {
    if (task.algorithm != no_index) task.algorithm += first_algorithm;
    program.define(std::move(task));
  }
  const Index boundary = program.define({.name = "end of step"});
  const std::vector<Index> parents = step.parent_counts();
  Index before = program.add(Task{.name = "start", .recorded = tenant.start});
  for (int i = 0; i < tenant.steps; ++i) {
    const Index first = before + 1;
    for (Index op = 0; op < step.ops.size(); ++op)
      program.add(step.ops[op].task, {parents[op] == 0 ? before : no_index}, step.ops[op].instance);
    before = program.add(boundary, {before});
    for (Index op = 0; op < step.ops.size(); ++op) {
      for (const Index next : step.successors(op)) program.depend(first + next, first + op);
      if (step.successors(op).empty()) program.depend(before, first + op);
    }
  }
  return std::move(program).build();
}

}  // namespace

Job side_by_side(const std::vector<Tenant>& tenants) {
  Job all;
  all.title = counted(std::ssize(tenants), "job");
  for (const Tenant& tenant : tenants) {
    const Job& job = tenant.job;
    const Rank first_rank = all.ranks();
    const auto first_group = static_cast<GroupId>(all.groups.size());
    const std::size_t first_slot = all.slot_groups.size();
    for (const Index program : job.program_of_rank)
      all.program_of_rank.push_back(static_cast<Index>(all.programs.size()) + program);
    for (const Program& program : job.programs)
      all.programs.push_back(repeated(program, tenant, static_cast<Index>(all.algorithms.size())));
    for (std::size_t rank = 1; rank < job.first_slot.size(); ++rank)
      all.first_slot.push_back(first_slot + job.first_slot[rank]);
    for (const GroupId group : job.slot_groups)
      all.slot_groups.push_back(group == no_index ? no_index : first_group + group);
    for (Group group : job.groups) {
      group.name = GroupNameId::at(group.name + all.group_names.size());
      group.first += first_rank;
      if (group.listed != no_index) group.listed += static_cast<Index>(all.listed_members.size());
      all.groups.push_back(group);
    }
    for (const Rank member : job.listed_members) all.listed_members.push_back(first_rank + member);
    for (const std::string& name : job.group_names) all.group_names.push_back(tenant.name + " " + name);
    for (const std::string& name : job.local_groups) all.local_groups.push_back(tenant.name + " " + name);
    all.algorithms.insert(all.algorithms.end(), job.algorithms.begin(), job.algorithms.end());
  }
  return all;
}

}  // namespace orrery::workload
