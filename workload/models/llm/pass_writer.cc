#include "workload/models/llm/pass_writer.h"

#include <fmt/core.h>

#include <algorithm>

namespace orrery::workload::llm {
namespace {

// A task is named for its largest operator.
const std::string& main_operator(const std::vector<Operator>& operators) {
  const auto size = [](const Operator& work) {
    return std::pair(work.kernel.flops * work.kernel.share, work.kernel.bytes);
  };
  return operator_names[static_cast<std::size_t>(std::ranges::max(operators, {}, size).kind)];
}

}  // namespace

Index PassWriter::stream(const std::string& name) {
  const auto known = std::ranges::find(streams_, name);
  if (known != streams_.end()) return static_cast<Index>(known - streams_.begin());
  streams_.push_back(name);
  last_of_stream_.push_back(no_index);
  return program_.stream(name);
}

Index PassWriter::define(Task task) {
  stream_of_task_.push_back(task.stream);
  return program_.define(std::move(task));
}

PassWriter::Defined PassWriter::define(const Pass& pass, const std::string& name) {
  const std::vector<Phase> nothing(1);  // a pass with no work still takes and gives back its memory
  const std::vector<Phase>& phases = pass.phases.empty() ? nothing : pass.phases;
  Defined defined;
  for (const Phase& phase : phases) {
    std::vector<Task> tasks;
    if (phase.stall.ps > 0) {
      tasks.push_back(
          {.kind = TaskKind::host, .name = name + ": host", .stream = stream("host"), .recorded = phase.stall});
    } else if (!phase.operators.empty() || !phase.transfer) {
      Task& task = tasks.emplace_back(Task{.kind = TaskKind::compute, .name = name, .stream = stream("compute")});
      if (phases.size() > 1) task.name += ": " + main_operator(phase.operators);
      for (const Operator& work : phase.operators) task.kernels.push_back(work.kernel);
    }
    if (const std::optional<Transfer>& transfer = phase.transfer; transfer && transfer->slot == ring_out) {
      const auto add = [&](TaskKind kind, const std::string& verb, Slot slot) {
        tasks.push_back({.kind = kind,
                         .name = verb + " keys and values",
                         .stream = stream("context " + verb),
                         .slot = slot,
                         .bytes = Bytes::from(transfer->bytes)});
      };
      add(TaskKind::send, "send", ring_out);
      add(TaskKind::receive, "receive", ring_in);
    } else if (transfer) {
      const std::string& axis = axis_names[static_cast<std::size_t>(transfer->axis)];
      tasks.push_back({.kind = TaskKind::collective,
                       .name = fmt::format("{}: {} {}", name, axis, name_of(transfer->collective)),
                       .stream = stream(axis),
                       .slot = transfer->slot,
                       .collective = transfer->collective,
                       .uneven = transfer->uneven,
                       .bytes = Bytes::from(transfer->bytes)});
    }
    if (&phase == &phases.front()) tasks.front().allocates = Bytes::from(pass.allocates);
    if (&phase == &phases.back()) tasks.front().frees = Bytes::from(pass.frees);
    defined.push_back({no_index, no_index, no_index});
    for (std::size_t i = 0; i < tasks.size(); ++i) defined.back()[i] = define(std::move(tasks[i]));
  }
  return defined;
}

void PassWriter::run(const Defined& pass, Index instance) {
  for (const std::array<Index, 3>& tasks : pass) {
    std::array<Index, 3> ops{};
    std::size_t count = 0;
    for (; count < tasks.size() && tasks[count] != no_index; ++count) ops[count] = launch(tasks[count], instance);
    frontier_.assign(ops.begin(), ops.begin() + static_cast<std::ptrdiff_t>(count));
  }
}

Index PassWriter::launch(Index task, Index instance) {
  const Index previous = last_of_stream_[stream_of_task_[task]];
  const Index op = follow(task, no_index, instance);
  for (const Index parent : frontier_) {
    if (parent != previous) program_.depend(op, parent);
  }
  return op;
}

void PassWriter::wait_for(Index op) {
  if (op != no_index && std::ranges::find(frontier_, op) == frontier_.end()) frontier_.push_back(op);
}

Index PassWriter::follow(Index task, Index op, Index instance) {
  return last_of_stream_[stream_of_task_[task]] = program_.add(task, {op}, instance);
}

Program PassWriter::build(Bytes resident) && {
  program_.hold(resident);
  return std::move(program_).build();
}

}  // namespace orrery::workload::llm
