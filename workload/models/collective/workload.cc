// `kind: collective`: one collective over all ranks, sized as nccl-tests sizes it.

#include <fmt/core.h>

#include <algorithm>

#include "workload/kinds.h"

namespace orrery::workload {
namespace {

// Bus bandwidth is the rate through each rank's port that the best point-to-point algorithm would need.
std::vector<Figure> bandwidths(Collective op, Bytes size, int ranks, Time time) {
  const Bandwidth algorithm{time.ps > 0 ? size.real() / time.seconds() : 0};
  const bool moves_whole = op == Collective::broadcast || op == Collective::reduce;
  const double passes = op == Collective::all_reduce ? 2 : 1;
  const Bandwidth bus = moves_whole ? algorithm : algorithm * (passes * (ranks - 1) / ranks);
  return {{"algorithm_bandwidth_bytes_per_s", algorithm.bytes_per_second, "Algorithm bandwidth", rounded(algorithm)},
          {"bus_bandwidth_bytes_per_s", bus.bytes_per_second, "Bus bandwidth", rounded(bus)}};
}

class CollectiveWorkload final : public Workload {
 public:
  void declare(Fields& fields, const Kinds& /*kinds*/) override {
    std::string name;
    fields.word("op", name, collective_names, "The collective operation that all ranks run once.");
    if (!name.empty()) op_ = Collective(std::ranges::find(collective_names, name) - collective_names.begin());
    const char* const help = "The size of the whole array, as nccl-tests counts it. A barrier needs none.";
    if (op_ == Collective::barrier) {
      fields.optional("size", size_, help);
    } else {
      fields.required("size", size_, help);
    }
    fields.optional("root", root_, "The rank at the root of a broadcast, reduce, gather or scatter.");
  }

  [[nodiscard]] Prepared prepare(const Cluster& cluster) const override {
    const auto figures = [op = op_, size = size_](const Result& result) {
      return bandwidths(op, size, result.accelerators, result.step_time);
    };
    return {.job = make_job(cluster.accelerators), .figures = figures};
  }

 private:
  [[nodiscard]] Job make_job(int ranks) const {
    if (root_ >= ranks)
      throw SettingError("workload.root", fmt::format("is {}, but ranks go from 0 to {}.", root_, ranks - 1));
    ProgramBuilder program;
    program.add({.kind = TaskKind::collective,
                 .name = name_of(op_),
                 .stream = program.stream("communication"),
                 .slot = SlotId::at(0),
                 .collective = op_,
                 .bytes = gathers(op_) ? (size_ + Bytes{ranks - 1}) / ranks : size_,
                 .root = root_});
    JobBuilder job;
    const ProgramId only = job.program(std::move(program).build());
    job.grid({.ranks = ranks, .programs = {only}});
    job.family({.name = job.name("all"), .axis = {1, ranks}, .slot = SlotId::at(0)});
    return std::move(job).build(fmt::format("{} of {}", name_of(op_), rounded(size_)));
  }

  Collective op_ = Collective::all_reduce;
  Bytes size_;
  Rank root_ = 0;
};

}  // namespace

WorkloadKind collective_kind() { return {"collective", std::make_unique<CollectiveWorkload>}; }

}  // namespace orrery::workload
