#include "system/engine/collectives.h"

#include <algorithm>

namespace orrery::system {

Collectives::Collectives(World world)
    : world_(world),
      settings_(world.placed.settings.collectives),
      queues_((settings_.active_chunks - 1) / settings_.queues + 1),
      message_steps_(world, [this](Index chunk) { end_phase(chunk); }),
      imported_runs_(world, [this](Index run, Index member) { finish(run, member); }),
      on_step_end_(world.clock.attach([this](std::uint64_t chunk) { next_step(low_of(chunk)); })),
      on_fixed_end_(world.clock.attach([this](std::uint64_t run) { finish(low_of(run), 0); })),
      groups_(world.folded.groups.size()),
      memberships_(world.folded.group_of_membership.size()) {
  const PlacedJob& placed = world.placed;
  std::vector<Rank> members;
  for (Index index = 0; index < groups_.size(); ++index) {
    const GroupId id = world.folded.groups[index].representative;
    if (placed.groups[id].communicator == no_index) continue;
    Group& group = groups_[index];
    group.communicator = &placed.communicators[placed.groups[id].communicator];
    group.memberships = world.folded.groups[index].memberships + (group.communicator->lacks_member ? 1 : 0);
    const Index queues = group.communicator->queues;
    const Index first_log = placed.fidelity == Fidelity::message ? queues_.add_logs(queues) : no_index;
    group.first_queue = queues_.add_queues(queues, first_log);
    if (world.folded.is_folded) continue;
    for (const MemberOrder order : {MemberOrder::listed, MemberOrder::by_node}) {
      placed.members_in_order(id, order, members);
      for (Index position = 0; position < members.size(); ++position) {
        const Rank rank = members[position];
        const SlotId slot = placed.calls[placed.job.program_index(rank)].slot_for(placed.job, rank, id);
        if (!slot.exists()) continue;
        Membership& membership = memberships_[world.folded.membership(static_cast<Index>(rank), slot)];
        (order == MemberOrder::listed ? membership.listed : membership.by_node) = position;
      }
    }
    for (Index member = 1; member < members.size() && first_log != no_index; ++member)
      queues_.add_queues(queues, first_log);
  }
}

bool Collectives::may_start(std::size_t membership, Index call) const {
  const std::vector<Turn>& turns = groups_[world_.folded.group_of_membership[membership]].turns;
  return memberships_[membership].turns == turns.size() || turns[memberships_[membership].turns].call == call;
}

Index Collectives::open(Index group, Index call) {
  const Index index = runs_.take();
  Run& run = runs_[index];
  const Communicator& communicator = *groups_[group].communicator;
  const Plan& plan = communicator.plans[communicator.calls[call]];
  const auto members = static_cast<Index>(communicator.shape.size);
  ++groups_[group].open_runs;
  run.group = group;
  run.turn = static_cast<Index>(groups_[group].turns.size());
  run.plan = &plan;
  run.by_member = !plan.fixed && (plan.imported || world_.placed.fidelity == Fidelity::message);
  run.ops.assign(run.by_member ? members : 0, {no_index, no_index});
  run.arrived = run.finished = 0;
  run.chunks_left.assign(run.by_member ? members : 1, plan.chunks);
  if (run.by_member) run.passes.assign(plan.visits.size(), no_index);
  if (plan.imported)
    run.passes = {imported_runs_.open(world_.folded.groups[group].representative, plan, priority_of(run), index)};
  return index;
}

void Collectives::start(OpRef op, std::size_t membership, Index call) {
  const Index group = world_.folded.group_of_membership[membership];
  std::vector<Turn>& turns = groups_[group].turns;
  if (memberships_[membership].turns == turns.size()) turns.push_back({call, open(group, call)});
  const Index index = turns[memberships_[membership].turns++].run;
  Run& run = runs_[index];
  if (run.by_member) {
    const Membership& own = memberships_[membership];
    const Index position = run.plan->call.order == MemberOrder::listed ? own.listed : own.by_node;
    run.ops[position] = op;
    launch(index, position, own.listed);
  } else {
    run.ops.push_back(op);
  }
  if (++run.arrived < groups_[group].memberships) return;
  for (const OpRef member : run.ops) world_.ops.flow(member);
  if (!run.by_member) launch(index, 0, 0);
}

void Collectives::launch(Index index, Index actor, Index queues) {
  const Plan& plan = *runs_[index].plan;
  if (plan.fixed) return world_.clock.after(*plan.fixed, on_fixed_end_, index);
  if (plan.imported) return imported_runs_.join(runs_[index].passes.front(), actor);
  for (Index first_visit = 0; first_visit < plan.visits.size(); first_visit += plan.visits_per_chunk()) {
    const Index chunk = chunks_.take();
    chunks_[chunk] = {index, actor, queues, first_visit, 0};
    enqueue(chunk);
  }
}

int Collectives::priority_of(const Run& run) const {
  return settings_.policy == Policy::priority ? run.plan->call.priority : 0;
}

Index Collectives::queue_of(const Chunk& chunk) const {
  const Run& run = runs_[chunk.run];
  const Group& group = groups_[run.group];
  return group.first_queue + chunk.queues * group.communicator->queues + run.plan->visits[chunk.visit].queue;
}

void Collectives::enqueue(Index index) {
  const Chunk& chunk = chunks_[index];
  const Run& run = runs_[chunk.run];
  const std::int64_t age = settings_.policy == Policy::lifo ? -std::int64_t{run.turn} : run.turn;
  const std::int64_t precedence = age - std::int64_t{priority_of(run)} * (std::int64_t{1} << 32);
  const double size = settings_.smallest_first ? run.plan->phases[run.plan->visits[chunk.visit].phase].size : 0;
  queues_.push(queue_of(chunk), {precedence, size, world_.clock.now(), run.turn, chunk.visit}, index);
}

void Collectives::begin_phase(Index index) {
  Chunk& chunk = chunks_[index];
  Run& run = runs_[chunk.run];
  const Phase& phase = run.plan->phases[run.plan->visits[chunk.visit].phase];
  chunk.step = 0;
  if (run.by_member) {
    Index& pass = run.passes[chunk.visit];
    if (pass == no_index)
      pass = message_steps_.open(world_.folded.groups[run.group].representative, phase, priority_of(run));
    message_steps_.join(pass, chunk.actor, index);
  } else if (phase.delay.ps > 0 || phase.steps.empty()) {
    world_.clock.after(phase.delay, on_step_end_, index);
  } else {
    next_step(index);
  }
}

void Collectives::next_step(Index index) {
  Chunk& chunk = chunks_[index];
  const Run& run = runs_[chunk.run];
  const Phase& phase = run.plan->phases[run.plan->visits[chunk.visit].phase];
  if (chunk.step == phase.steps.size()) return end_phase(index);
  const PlannedStep& step = phase.steps[chunk.step++];
  network::Transfer transfer{world_.folded.footprints[world_.folded.groups[run.group].first_footprint + step.traffic],
                             step.bytes,
                             step.repeat,
                             step.pause,
                             step.rate_cap,
                             priority_of(run),
                             step.pipelined};
  if (const Settings& system = world_.placed.settings; system.handshake) {
    transfer.pause += network::unloaded_time(transfer.footprint.latency, system.handshake->real(),
                                             transfer.footprint.rate, system.quantum);
  }
  transfer.footprint.latency = std::max(transfer.footprint.latency, step.latency);
  world_.clock.send(transfer, on_step_end_, index);
}

void Collectives::end_phase(Index index) {
  Chunk& chunk = chunks_[index];
  Run& run = runs_[chunk.run];
  queues_.release(queue_of(chunk));
  if (++chunk.visit % run.plan->visits_per_chunk() != 0) return enqueue(index);
  chunks_.release(index);
  if (--run.chunks_left[chunk.actor] == 0) finish(chunk.run, chunk.actor);
}

void Collectives::finish(Index index, Index actor) {
  Run& run = runs_[index];
  const std::span<const OpRef> ops = run.by_member ? std::span(run.ops).subspan(actor, 1) : std::span(run.ops);
  for (const OpRef op : ops) world_.ops.finish(op);
  if ((run.finished += static_cast<int>(ops.size())) < groups_[run.group].memberships) return;
  --groups_[run.group].open_runs;
  runs_.release(index);
}

Index Collectives::unfinished_group() const {
  const auto group = std::ranges::find_if(groups_, [](const Group& one) { return one.open_runs > 0; });
  return group == groups_.end() ? no_index : static_cast<Index>(group - groups_.begin());
}

}  // namespace orrery::system
