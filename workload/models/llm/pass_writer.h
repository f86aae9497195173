#pragma once

#include <array>
#include <string>
#include <vector>

#include "workload/models/llm/pass.h"

namespace orrery::workload::llm {

// Writes passes into a program one after another, as a framework's main thread issues them.
class PassWriter {
 public:
  // A pass whose tasks the program knows. Each phase is compute, a transfer and a receive, or fewer.
  using Defined = std::vector<std::array<Index, 3>>;

  PassWriter() { stream("compute"); }

  // The program's stream of this name, made when it is first asked for.
  Index stream(const std::string& name);
  Index define(Task task);
  Defined define(const Pass& pass, const std::string& name);

  void run(const Defined& pass, Index instance);
  // Starts a task once all that the main thread waits for has ended, and does not wait for it.
  Index launch(Index task, Index instance = no_index);
  // The main thread goes on only after this operation, if there is one.
  void wait_for(Index op);
  // Starts a task once another operation has ended.
  Index follow(Index task, Index op, Index instance = no_index);

  Program build(Bytes resident) &&;

 private:
  ProgramBuilder program_;
  std::vector<std::string> streams_;
  std::vector<Index> stream_of_task_;
  std::vector<Index> last_of_stream_;
  std::vector<Index> frontier_;
};

}  // namespace orrery::workload::llm
