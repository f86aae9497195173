#include "system/engine/imported_runs.h"

namespace orrery::system {

using workload::TaskKind;

ImportedRuns::ImportedRuns(World world, std::function<void(Index, Index)> done)
    : world_(world), done_(std::move(done)), on_event_(world.clock.attach([this](std::uint64_t token) {
        events_.release(low_of(token));
        handle(events_[low_of(token)]);
      })) {}

Index ImportedRuns::open(GroupId group, const Plan& plan, int priority, Index owner) {
  const Index index = runs_.take();
  const workload::Job& job = plan.imported->job;
  Run& run = runs_[index] = {.job = &job,
                             .priority = priority,
                             .owner = owner,
                             .ranks = {},
                             .waiting = {},
                             .left = {},
                             .mailboxes = std::vector<Mailbox>(job.groups.size())};
  if (plan.imported->chunks > 0) {
    const double array = plan.call.bytes.real() * (gathers(plan.call.op) ? job.ranks() : 1);
    run.bytes_per_unit = array / static_cast<double>(plan.imported->chunks);
  }
  world_.placed.members_in_order(group, plan.call.order, run.ranks);
  for (Rank member = 0; member < job.ranks(); ++member) {
    run.waiting.push_back(job.program(member).parent_counts());
    run.left.push_back(job.program(member).ops.size() + 1);
  }
  return index;
}

void ImportedRuns::join(Index run, Index member) {
  const std::vector<Index>& waiting = runs_[run].waiting[member];
  for (Index op = 0; op < waiting.size(); ++op) {
    if (waiting[op] == 0) start(run, {member, op});
  }
  after({}, {run, {member, no_index}, no_index});
}

void ImportedRuns::after(Time delay, Event event) {
  const Index index = events_.take();
  events_[index] = event;
  world_.clock.after(delay, on_event_, index);
}

const network::Footprint& ImportedRuns::route(Rank from, Rank to) {
  const auto [entry, is_new] = routes_.try_emplace(to_token(static_cast<Index>(from), static_cast<Index>(to)));
  if (is_new) entry->second = world_.placed.router->of(world_.placed.node_of(from), world_.placed.node_of(to));
  return entry->second;
}

void ImportedRuns::start(Index index, OpRef op) {
  Run& run = runs_[index];
  const auto member = static_cast<Rank>(op.rank);
  const workload::Task& task = run.job->program(member).task_of(op.op);
  if (!communicates(task.kind)) return after(task.recorded.value_or(Time{}), {index, op, no_index});
  const GroupId channel = run.job->slots(member)[task.slot];
  Mailbox& mailbox = run.mailboxes[channel];
  if (task.kind == TaskKind::receive) {
    if (mailbox[mailbox.receive(op)].has_arrived) after({}, {index, op, no_index});
    return;
  }
  const double bytes = task.bytes.real() * run.bytes_per_unit;
  const Rank peer = run.ranks[static_cast<Index>(run.job->member(run.job->groups[channel], 1))];
  const Index event = events_.take();
  events_[event] = {index, op, mailbox.send(op, bytes)};
  world_.clock.send({.footprint = route(run.ranks[op.rank], peer), .bytes = bytes, .priority = run.priority}, on_event_,
                    event);
}

void ImportedRuns::handle(Event event) {
  if (event.letter != no_index) {
    Run& run = runs_[event.run];
    const auto member = static_cast<Rank>(event.op.rank);
    Mailbox::Letter& letter =
        run.mailboxes[run.job->slots(member)[run.job->program(member).task_of(event.op.op).slot]][event.letter];
    letter.has_arrived = true;
    if (letter.is_awaited()) finish(event.run, letter.receive);
  }
  finish(event.run, event.op);
}

void ImportedRuns::finish(Index index, OpRef op) {
  Run& run = runs_[index];
  if (op.op != no_index) {
    for (const Index next : run.job->program(static_cast<Rank>(op.rank)).successors(op.op)) {
      if (--run.waiting[op.rank][next] == 0) start(index, {op.rank, next});
    }
  }
  if (--run.left[op.rank] > 0) return;
  if (++run.done == run.ranks.size()) runs_.release(index);
  done_(run.owner, op.rank);
}

}  // namespace orrery::system
