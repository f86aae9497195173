#include "system/bounds/stream_order.h"

#include <algorithm>
#include <optional>

namespace orrery::system {
namespace {

// Memory over a run of tasks, against what was held before it.
struct MemoryChange {
  Bytes peak{};
  Bytes taken{};
  Bytes given_back{};

  void then(const MemoryChange& next) {
    peak = std::max(peak, taken - given_back + next.peak);
    taken += next.taken;
    given_back += next.given_back;
  }
};

MemoryChange change_of(const workload::Program& program, const workload::Task& task) {
  if (task.kind != workload::TaskKind::block) return {task.allocates, task.allocates, task.frees};
  MemoryChange whole;
  for (const workload::Block::Phase& phase : program.blocks[task.block].phases) {
    MemoryChange both;
    for (const TaskId id : {phase.work, phase.collective}) {
      if (!id.exists()) continue;
      both.taken += program.tasks[id].allocates;
      both.given_back += program.tasks[id].frees;
    }
    // The work is the first to start.
    both.peak = program.tasks[phase.work.exists() ? phase.work : phase.collective].allocates;
    whole.then(both);
  }
  return whole;
}

}  // namespace

StreamOrder::StreamOrder(const workload::Program& program) {
  struct Stream {
    OpId last{};
    bool in_order = true;
    MemoryChange memory{};
  };
  IdVector<TaskId, MemoryChange> changes;
  for (const workload::Task& task : program.tasks) changes.push_back(change_of(program, task));
  IdVector<StreamId, Stream> streams(program.streams.size());
  IdVector<SlotId, std::optional<StreamId>> channels(program.slots);  // the one stream of each, or else none
  Bytes given_back;
  for (const OpId op : program.ops.ids()) {
    const workload::Task& task = program.task_of(op);
    given_back += changes[program.ops[op].task].given_back;
    if ((task.kind == workload::TaskKind::send || task.kind == workload::TaskKind::receive) && !task.recorded) {
      std::optional<StreamId>& only = channels[task.slot];
      only = only.value_or(task.stream) == task.stream ? task.stream : StreamId{};
    }
    if (!task.stream.exists()) continue;
    Stream& stream = streams[task.stream];
    if (stream.last.exists()) {
      const std::span<const OpId> successors = program.successors(stream.last);
      if (std::ranges::find(successors, op) == successors.end()) stream.in_order = false;
    }
    stream.last = op;
    stream.memory.then(changes[program.ops[op].task]);
  }

  least_memory = program.resident;
  for (const Stream& stream : streams) {
    if (!stream.in_order) continue;
    least_memory =
        std::max(least_memory, program.resident + stream.memory.peak - (given_back - stream.memory.given_back));
  }
  for (const SlotId slot : channels.ids()) {
    const std::optional<StreamId>& only = channels[slot];
    if (only && (!only->exists() || !streams[*only].in_order)) unordered_channels.push_back(slot);
  }
}

}  // namespace orrery::system
