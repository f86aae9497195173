#include "tests/support/random_programs.h"

#include "tests/support/jobs.h"

namespace orrery::test::grid {

using workload::Collective;
using workload::Task;
using workload::TaskKind;

workload::Program random_program(std::uint64_t seed, int variant, bool has_roots) {
  Dice dice(seed);
  workload::ProgramBuilder program;
  const bool in_order = dice.one_in(2);
  for (const char* name : {"compute", "first", "second"}) {
    if (in_order) {
      program.stream(name);
    } else {
      program.lane(name);
    }
  }
  const int count = 4 + dice.below(14);
  std::vector<OpId> ops;
  for (int i = 0; i < count; ++i) {
    const auto parent = [&] { return ops.empty() || dice.one_in(3) ? OpId{} : ops[static_cast<Index>(dice.below(i))]; };
    const OpId first = parent();
    const OpId second = parent();
    const Bytes size = 1_MB * dice.pick({0, 1, 1, 4});
    Task task{.stream = StreamId::at(1 + dice.below(2)),
              .bytes = size,
              .priority = dice.below(2),
              .allocates = size,
              .frees = size};
    switch (dice.below(8)) {
      case 0:
      case 1:
        task = {.kind = TaskKind::compute,
                .stream = StreamId::at(0),
                .kernels = {workload::elementwise(1e7 * dice.pick({1, 2 + variant}))}};
        break;
      case 2:
        task.kind = TaskKind::send;
        task.slot = to_right;
        program.add(task, {first});
        task = {.kind = TaskKind::receive, .slot = from_left};
        break;
      case 3:
        if (dice.one_in(3)) task.kind = TaskKind::remote_memory;
        break;
      default:
        task.kind = TaskKind::collective;
        task.slot = dice.pick({row, column, everyone});
        task.collective = dice.one_in(3) ? Collective::all_to_all : static_cast<Collective>(dice.below(10));
        if (!has_roots && has_root(task.collective)) task.collective = Collective::all_reduce;
        task.uneven = dice.pick({workload::Uneven::sent, workload::Uneven::received});
        if (task.collective == Collective::all_to_all) task.bytes = size * (1 + variant);
    }
    ops.push_back(program.add(task, {first, second}));
  }
  program.define({.slot = from_left});
  return std::move(program).build();
}

workload::Job listed_job(int width, int height, const std::function<workload::Program(Rank)>& program_of) {
  const int ranks = width * height;
  workload::JobBuilder job;
  const GroupNameId name = job.name("group");
  std::vector<GroupId> rows;
  std::vector<GroupId> columns;
  std::vector<GroupId> channels;
  for (int y = 0; y < height; ++y) rows.push_back(job.group(name, y * width, width));
  for (int x = 0; x < width; ++x) columns.push_back(job.group(name, x, height, width));
  for (Rank rank = 0; rank < ranks; ++rank) channels.push_back(job.channel(name, rank, (rank + width) % ranks));
  const GroupId all = job.group(name, 0, ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    const auto at = [](const std::vector<GroupId>& groups, int index) { return groups[static_cast<Index>(index)]; };
    job.rank(job.program(program_of(rank)), {at(rows, rank / width), at(columns, rank % width), all, at(channels, rank),
                                             at(channels, (rank + ranks - width) % ranks)});
  }
  return std::move(job).build("grid");
}

}  // namespace orrery::test::grid
