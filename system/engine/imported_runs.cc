#include "system/engine/imported_runs.h"

namespace orrery::system {

using workload::TaskKind;

ImportedRuns::ImportedRuns(EngineContext context, std::function<void(Index, Index)> done)
    : context_(context), done_(std::move(done)), on_event_(context.clock.attach([this](std::uint64_t token) {
        events_.release(low_of(token));
        handle(events_[low_of(token)]);
      })) {}

Index ImportedRuns::open(GroupId group, const Plan& plan, int priority, Index owner) {
  const Index index = runs_.take();
  const workload::Job& job = plan.imported->job;
  Run& run = runs_[index];
  run = {.job = &job,
         .priority = priority,
         .owner = owner,
         .ranks = {},
         .waiting = {},
         .left = {},
         .channels = IdVector<GroupId, MatchQueue>(job.groups.size())};
  if (plan.imported->chunks > 0) {
    const double array = plan.call.bytes.real() * (gathers(plan.call.op) ? job.ranks() : 1);
    run.bytes_per_unit = array / static_cast<double>(plan.imported->chunks);
  }
  context_.placed.members_in_order(group, plan.call.order, run.ranks);
  for (Rank member = 0; member < job.ranks(); ++member) {
    run.waiting.push_back(job.program(member).parent_counts());
    run.left.push_back(job.program(member).ops.size() + 1);
  }
  return index;
}

void ImportedRuns::join(Index run, Index member) {
  const IdVector<OpId, Index>& waiting = runs_[run].waiting[member];
  for (const OpId op : waiting.ids()) {
    if (waiting[op] == 0) start(run, {member, op});
  }
  after({}, {run, {member, OpId{}}});
}

void ImportedRuns::after(Time delay, Event event) {
  const Index index = events_.take();
  events_[index] = event;
  context_.clock.after(delay, on_event_, index);
}

const network::Footprint& ImportedRuns::route(Rank from, Rank to) {
  const auto [entry, is_new] = routes_.try_emplace(to_token(static_cast<Index>(from), static_cast<Index>(to)));
  if (is_new) entry->second = context_.placed.router->of(context_.placed.node_of(from), context_.placed.node_of(to));
  return entry->second;
}

void ImportedRuns::start(Index index, MemberOp op) {
  Run& run = runs_[index];
  const auto member = static_cast<Rank>(op.member);
  const workload::Task& task = run.job->program(member).task_of(op.op);
  if (!communicates(task.kind)) return after(task.recorded.value_or(Time{}), {index, op});
  const GroupId channel = run.job->slots(member)[task.slot];
  MatchQueue& queue = run.channels[channel];
  if (task.kind == TaskKind::receive) {
    if (queue[queue.receive(op.op)].has_arrived) after({}, {index, op});
    return;
  }
  const double bytes = task.bytes.real() * run.bytes_per_unit;
  const Rank peer = run.ranks[static_cast<Index>(run.job->member(run.job->groups[channel], 1))];
  const Index event = events_.take();
  events_[event] = {index, op, queue.send(op.op)};
  context_.clock.send({.footprint = route(run.ranks[op.member], peer), .bytes = bytes, .priority = run.priority},
                      on_event_, event);
}

void ImportedRuns::handle(Event event) {
  if (event.message != no_index) {
    Run& run = runs_[event.run];
    const auto sender = static_cast<Rank>(event.op.member);
    const GroupId channel = run.job->slots(sender)[run.job->program(sender).task_of(event.op.op).slot];
    MatchQueue::Message& message = run.channels[channel][event.message];
    message.has_arrived = true;
    const auto receiver = static_cast<Index>(run.job->member(run.job->groups[channel], 1));
    if (message.receive.exists()) finish(event.run, {receiver, message.receive});
  }
  finish(event.run, event.op);
}

void ImportedRuns::finish(Index index, MemberOp op) {
  Run& run = runs_[index];
  if (op.op.exists()) {
    for (const OpId next : run.job->program(static_cast<Rank>(op.member)).successors(op.op)) {
      Index& parents = run.waiting[op.member][next];
      --parents;
      if (parents == 0) start(index, {op.member, next});
    }
  }
  --run.left[op.member];
  if (run.left[op.member] > 0) return;
  ++run.done;
  if (run.done == run.ranks.size()) runs_.release(index);
  done_(run.owner, op.member);
}

}  // namespace orrery::system
