#pragma once

#include <array>
#include <string>
#include <vector>

#include "workload/models/layers/pass.h"

namespace orrery::workload::layers {

// Writes passes into a program one after another, as a framework's main thread issues them.
class PassWriter {
 public:
  static constexpr std::size_t most_phase_tasks = 3;  // compute, a collective or a send, and a receive
  using PhaseTasks = std::array<TaskId, most_phase_tasks>;
  // A pass whose tasks the program knows.
  using Defined = std::vector<PhaseTasks>;

  PassWriter() { stream("compute"); }

  // The program's stream of this name, made when it is first asked for.
  StreamId stream(const std::string& name);
  TaskId define(Task task);
  Defined define(const Pass& pass, const std::string& name);

  void run(const Defined& pass, Index instance = no_index);
  // Starts a task once all that the main thread waits for has ended, and does not wait for it.
  OpId launch(TaskId task, Index instance = no_index);
  // The main thread goes on only after this operation, if there is one.
  void wait_for(OpId op);
  // Starts a task once another operation has ended.
  OpId follow(TaskId task, OpId op, Index instance = no_index);

  Program build(Bytes resident) &&;

 private:
  std::vector<Task> tasks_of(const Phase& phase, const std::string& name, bool is_only_phase);

  ProgramBuilder program_;
  std::vector<std::string> streams_;
  IdVector<TaskId, StreamId> stream_of_task_;
  IdVector<StreamId, OpId> last_of_stream_;
  std::vector<OpId> frontier_;
};

}  // namespace orrery::workload::layers
