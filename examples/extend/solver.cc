// A workload: each rank computes on its own cells, and then the ranks sum a residual. A step is some such iterations.

#include "additions.h"

namespace {

using namespace orrery;
using namespace orrery::workload;

class Solver final : public Workload {
 public:
  void declare(Fields& fields, const Kinds& /*kinds*/) override {
    fields.required("work", work_, "The time that one accelerator would take for an iteration.");
    fields.required("residual", residual_, "The size of the array that the ranks sum after each iteration.");
    fields.optional("iterations", iterations_, "How many iterations make a step.", {1, 1e6});
  }

  [[nodiscard]] Prepared prepare(const Cluster& cluster) const override {
    ProgramBuilder program;
    const StreamId stream = program.stream("main");
    const Time share = work_.scaled(1.0 / cluster.accelerators);
    const TaskId relax =
        program.define({.kind = TaskKind::compute, .name = "relax", .stream = stream, .recorded = share});
    const TaskId sum = program.define({.kind = TaskKind::collective,
                                       .name = "sum the residual",
                                       .stream = stream,
                                       .slot = SlotId::at(0),
                                       .collective = Collective::all_reduce,
                                       .bytes = residual_});
    for (int iteration = 0; iteration < iterations_; ++iteration) {
      program.add(relax);
      program.add(sum);
    }

    // Every rank runs that program, and its slot 0 names the group of all ranks.
    JobBuilder job;
    const ProgramId same = job.program(std::move(program).build());
    const GroupId all = job.group(job.name("all"), 0, cluster.accelerators);
    for (Rank rank = 0; rank < cluster.accelerators; ++rank) job.rank(same, {all});

    const auto figures = [iterations = iterations_](const Result& result) {
      return std::vector<Figure>{{"iterations_per_s", iterations / result.step_time.seconds()}};
    };
    return {.job = std::move(job).build("An iterative solver"), .figures = figures};
  }

 private:
  Time work_;
  Bytes residual_;
  int iterations_ = 1;
};

}  // namespace

WorkloadKind solver_workload() { return {"solver", std::make_unique<Solver>}; }
