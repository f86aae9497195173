#pragma once

#include "workload/program.h"

namespace orrery::system {

// What the engine reads of a task at every event. It is a fifth of the task's size, and leaves out the figures that
// differ between ranks with uneven work.
struct TaskSummary {
  workload::TaskKind kind;
  workload::Collective collective;
  bool is_recorded;
  bool yields;  // collectives slow it
  bool allocates;
  bool frees;
  StreamId stream;
  SlotId slot;
  BlockId block;
  int priority;
  Bytes message;  // of a send or receive

  bool operator==(const TaskSummary&) const = default;
};

}  // namespace orrery::system
