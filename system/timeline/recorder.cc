#include "system/timeline/recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace orrery::system {

using workload::Task;
using workload::TaskKind;

void Recorder::begin(const PlacedJob& placed, const FoldedJob& folded) {
  std::int64_t ops = 0;
  for (const RankClass& rank : folded.ranks) ops += std::ssize(placed.job.program(rank.representative).ops);
  if (ops > max_recorded_ops) {
    throw InputError(fmt::format(
        "the job's {} rank classes run {} between them, but an explanation, trace or report holds at most {}. Use "
        "fewer accelerators, or leave out what keeps ranks from folding: jitter, ECMP or message fidelity.",
        with_commas(std::ssize(folded.ranks)), counted(ops, "operation"), with_commas(max_recorded_ops)));
  }
  recording_.placed = &placed;
  recording_.folded = &folded;
  recording_.groups.resize(folded.groups.size());
  for (const RankClass& rank : folded.ranks) {
    const workload::Program& program = placed.job.program(rank.representative);
    recording_.ranks.push_back(
        {&program, IdVector<OpId, Recording::Run>(program.ops.size()), {{{}, program.resident}}});
    states_.push_back({.last_of_stream = IdVector<StreamId, OpId>(program.streams.size())});
  }
}

Recorder::State& Recorder::catch_up(Time now, RankClassId rank) {
  State& state = states_[rank];
  if (state.working == 0 && state.waiting > 0) state.stalled += now - state.since;
  state.since = now;
  return state;
}

// Of several operations that wait at once, the first to go on takes the blame.
void Recorder::stop_waiting(Time now, OpRef op) {
  State& state = catch_up(now, op.rank);
  const Time stall = std::min(state.stalled, now - run(op).start);
  if (stall.ps > 0) recording_.stalls.emplace_back(op, stall);
  state.stalled = state.stalled - stall;
  --state.waiting;
}

void Recorder::change_memory(Time now, RankClassId rank, Bytes change) {
  if (change.count == 0) return;
  std::vector<Timeline::Sample<Bytes>>& samples = recording_.ranks[rank].memory;
  if (samples.back().time < now) samples.push_back({now, samples.back().value});
  samples.back().value += change;
}

Recording::GroupLog& Recorder::group_of(OpRef op, const Task& task) {
  return recording_.groups[recording_.folded->group_of_membership[recording_.folded->membership(op.rank, task.slot)]];
}

OpRef& Recorder::last_arrival(OpRef op, const Task& task) {
  const ProgramId program = recording_.folded->ranks[op.rank].program;
  const Index call = recording_.placed->calls[program].call_of_op[op.op];
  std::vector<OpRef>& arrivals = group_of(op, task).last_arrivals;
  if (arrivals.size() <= call) arrivals.resize(call + 1);
  return arrivals[call];
}

void Recorder::started(Time now, OpRef op, const Task& task) {
  State& state = catch_up(now, op.rank);
  Recording::Run& own = run(op);
  own.start = now;
  own.flow = now;
  own.trigger = op;

  // It waited for its last parent, or else for its stream, or else for its turn in a group.
  const auto just_ended = [&](OpId other) { return other.exists() && run({op.rank, other}).end == now; };
  if (!just_ended(own.cause) && task.stream.exists()) own.cause = state.last_of_stream[task.stream];
  if (!just_ended(own.cause)) own.cause = state.last_finished;

  change_memory(now, op.rank, task.allocates);
  if (task.kind == TaskKind::compute) ++state.working;
  if (!communicates(task.kind)) return;
  ++state.waiting;
  if (!task.slot.exists()) return;
  if (task.kind == TaskKind::collective) {
    last_arrival(op, task) = op;
  } else if (!task.recorded) {
    Recording::GroupLog& channel = group_of(op, task);
    std::vector<OpRef>& side = task.kind == TaskKind::send ? channel.sends : channel.receives;
    side.push_back(op);
  }
}

void Recorder::flowing(Time now, OpRef op, const Task& /*task*/) {
  stop_waiting(now, op);
  ++states_[op.rank].working;
  run(op).flow = now;
}

void Recorder::finished(Time now, OpRef op, const Task& task, bool was_flowing) {
  State& state = catch_up(now, op.rank);
  if (task.kind == TaskKind::compute || was_flowing) --state.working;
  if (communicates(task.kind) && !was_flowing) stop_waiting(now, op);
  Recording::Run& own = run(op);
  own.end = now;
  if (task.kind == TaskKind::collective && task.slot.exists()) {
    if (const OpRef last = last_arrival(op, task); run(last).start > own.start) own.trigger = last;
  }
  change_memory(now, op.rank, Bytes{} - task.frees);
  for (const OpId next : recording_.ranks[op.rank].program->successors(op.op)) run({op.rank, next}).cause = op.op;
  if (task.stream.exists()) state.last_of_stream[task.stream] = op.op;
  state.last_finished = op.op;
  recording_.last = op;
}

void Recorder::end(Time now) {
  recording_.end = now;
  const bool shakes_hands = recording_.placed->settings.handshake.has_value();
  for (const Recording::GroupLog& channel : recording_.groups) {
    for (std::size_t i = 0; i < channel.receives.size(); ++i) {
      Recording::Run& send = run(channel.sends[i]);
      Recording::Run& receive = run(channel.receives[i]);
      // With a handshake, the message leaves at once only if the receiver's word is already there.
      if (shakes_hands && send.flow > send.start) send.trigger = channel.receives[i];
      if (receive.end > receive.start) receive.trigger = send.trigger;
    }
  }
  use_(recording_);
}

}  // namespace orrery::system
