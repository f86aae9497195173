#include "study/llm/bounds.h"

#include <algorithm>
#include <map>

#include "workload/models/llm/workload.h"

namespace orrery::study::llm {
namespace {

using namespace workload::llm;
using namespace workload::layers;
using workload::Collective;
using workload::GroupKind;

// All that an accelerator's links can carry at once. Where messages never meet, nothing limits it.
double port_rate(const network::Network& network) {
  if (network.backend.detail == network::LinkDetail::none) return Bandwidth::unlimited().bytes_per_second;
  double rate = 0;
  for (const network::Level& level : network.topology->levels()) {
    const int links = level.wiring == network::Wiring::switched ? 1
                      : level.wiring == network::Wiring::full   ? level.size - 1
                                                                : 2;
    rate += level.bandwidth.bytes_per_second * links;
  }
  return rate > 0 ? rate : Bandwidth::unlimited().bytes_per_second;
}

// Times the work of a stage's first rank, with the device and the network to itself. Without a probe, a transfer takes
// the time of its bytes through the rank's ports, which is the same for every stage.
class Stopwatch {
 public:
  Stopwatch(const Plan& plan, const Cluster& cluster, Probe* probe = nullptr, int stage = 0)
      : settings_(plan.settings()),
        layout_(plan.layout()),
        cluster_(cluster),
        probe_(probe),
        rank_(stage * layout_.stage_ranks()),
        slice_(plan.slice_bytes()),
        port_rate_(port_rate(cluster.network)) {}

  [[nodiscard]] double seconds(const Pass& pass) const {
    // While a collective runs, kernels lose this share of their time.
    const double slowdown = probe_ != nullptr ? cluster_.system.device.overlap_slowdown : 0;
    const double lost = slowdown / (1 + slowdown);
    double total = 0;
    for (const Phase& phase : pass.phases) {
      double compute = 0;
      for (const Operator& work : phase.operators) compute += kernel_seconds(cluster_.system.device, work.kernel);
      const bool is_tensor = phase.communication && phase.communication->slot == tensor_slot;
      const double transfer =
          is_tensor ? collective(phase.communication->collective, phase.communication->bytes, layout_.tensor, 1) : 0;
      total += phase.stall.ps > 0 ? 0 : std::max(compute + lost * transfer, transfer);
    }
    return total;
  }

  double seconds(const std::vector<const Module*>& chunk, Direction direction) {
    return sum(chunk, static_cast<int>(direction), [&](const Module& block) { return seconds(block.pass(direction)); });
  }

  [[nodiscard]] double gather(Weights weights) const {
    return data(Collective::all_gather, weights.dense * settings_.element() / layout_.dense_sharing.shard);
  }
  [[nodiscard]] double reduce(Weights weights) const {
    return data(layout_.zero == 0 ? Collective::all_reduce : Collective::reduce_scatter,
                weights.dense * settings_.gradient_element());
  }

  // ZeRO 2 and 3 move each block's weights or gradients for every micro-batch, one collective at a time.
  double sharding(const Stage& stage) {
    if (layout_.zero < 2) return 0;
    const double gathers = layout_.zero < 3 ? 0 : settings_.forward_only ? 1 : 2;
    const auto moves = [&](const Module& block) {
      return (gathers > 0 ? gathers * gather(block.weights) : 0) + (settings_.forward_only ? 0 : reduce(block.weights));
    };
    double total = 0;
    for (const std::vector<const Module*>& chunk : stage.chunks) total += sum(chunk, -1, moves);
    return total;
  }

  // What a micro-batch's pipeline messages add to the stage's own work: sends that hold it up, and the gathering of
  // what it receives. Only the first and the last chunk of the model lack a neighbour.
  [[nodiscard]] double boundaries(const Stage& stage) const {
    if (layout_.pipeline == 1 || probe_ == nullptr) return 0;
    const int onward = layout_.virtual_stages - (stage.index + 1 == layout_.pipeline ? 1 : 0);
    const int back = layout_.virtual_stages - (stage.index == 0 ? 1 : 0);
    const int gradients = settings_.forward_only ? 0 : 1;
    const double slice = slice_;
    const auto sends = [&](int count, int step) {
      if (count == 0 || settings_.overlap.has(Axis::pipeline)) return 0.0;
      const int to = (stage.index + step + layout_.pipeline) % layout_.pipeline * layout_.stage_ranks();
      return count * probed({.kind = GroupKind::channel, .size = 2, .first = rank_, .stride = to - rank_},
                            Collective::all_reduce, slice / settings_.what_if.compression(Axis::pipeline));
    };
    const Pass widen{{{.communication = Communication{Axis::tensor, tensor_slot, Collective::all_gather, slice}}}};
    const double gathering = layout_.sequence ? 0 : seconds(with_changes(widen, settings_.what_if));
    return sends(onward, 1) + sends(gradients * back, -1) + (back + gradients * onward) * gathering;
  }

 private:
  template <class Measure>
  double sum(const std::vector<const Module*>& chunk, int what, const Measure& measure) {
    double total = 0;
    for (const Module* block : chunk) {
      const auto [entry, is_new] = known_.try_emplace({block, what});
      if (is_new) entry->second = measure(*block);
      total += entry->second;
    }
    return total;
  }

  [[nodiscard]] double data(Collective op, double bytes) const {
    return collective(op, bytes / settings_.what_if.compression(Axis::data), layout_.dense_sharing.shard,
                      layout_.tensor);
  }

  [[nodiscard]] double collective(Collective op, double bytes, int ranks, int stride) const {
    if (ranks == 1 || bytes == 0) return 0;
    // What any algorithm moves through a member's ports in one direction.
    const double least = bytes * (ranks - 1) / (op == Collective::all_gather ? 1 : ranks) / port_rate_;
    return probe_ == nullptr ? least : probed({.size = ranks, .first = rank_, .stride = stride}, op, bytes);
  }

  [[nodiscard]] double probed(const workload::Group& group, Collective op, double bytes) const {
    return probe_->seconds(cluster_, axes_, {group, op, Bytes::from(bytes)});
  }

  const Settings& settings_;
  const Layout& layout_;
  const Cluster& cluster_;
  Probe* probe_;
  Rank rank_;
  double slice_;
  double port_rate_;
  std::vector<workload::RankAxis> axes_{
      {"tensor", layout_.tensor}, {"context", layout_.context}, {"data", layout_.data}, {"pipeline", layout_.pipeline}};
  std::map<std::pair<const Module*, int>, double> known_;
};

// What the stage holds when its first backward pass starts.
double memory_in_flight(const Plan& plan, const Stage& stage) {
  double bytes = stage.resident.all();
  if (plan.settings().forward_only) return bytes;
  for (const workload::Action& action : plan.pipeline().stage(stage.index).actions) {
    if (action.kind != workload::ActionKind::forward) break;
    for (const Module* module : stage.chunks[static_cast<std::size_t>(action.chunk / plan.layout().pipeline)]) {
      bytes += module->pass(Direction::forward).allocates;
    }
  }
  return bytes;
}

// From the start of a stage's first pass to the end of its last.
double passes_seconds(const Plan& plan, const Stage& stage, Stopwatch& watch) {
  const Settings& settings = plan.settings();
  double work = 0;
  for (const std::vector<const Module*>& chunk : stage.chunks) {
    work += watch.seconds(chunk, Direction::forward);
    if (settings.forward_only) continue;
    work += watch.seconds(chunk, Direction::backward) + watch.seconds(chunk, Direction::weights);
  }
  // The last micro-batch's messages and reductions are left out, as they may run beside what follows.
  const int micro_batches = plan.layout().micro_batches;
  const double moves = settings.overlap.has(Axis::data) ? 0 : watch.sharding(stage);
  return micro_batches * work + (micro_batches - 1) * (moves + watch.boundaries(stage));
}

// From there to the end of the step.
double update_seconds(const Plan& plan, const Stage& stage, const Stopwatch& watch) {
  const Settings& settings = plan.settings();
  const int zero = plan.layout().zero;
  double seconds = settings.software.step_overhead.seconds();
  if (settings.forward_only) return seconds;
  seconds += watch.seconds(adam_update(settings, plan.layout(), stage.weights));
  if (settings.overlap.has(Axis::data)) return seconds;
  return seconds + (zero < 2 ? watch.reduce(stage.weights) : 0) +
         (zero == 1 || zero == 2 ? watch.gather(stage.weights) : 0);
}

// A stage cannot start until the first micro-batch has reached it. After all its own work, its last gradient has yet to
// go back through the stages before it, and the first stage has yet to update its weights. The stage for which that
// takes longest is then timed again with the probe.
double least_seconds(const Plan& plan, const std::vector<Stage>& stages, const Cluster& cluster) {
  const Settings& settings = plan.settings();
  const bool drains = !settings.forward_only && !plan.pipeline().splits_backward();
  struct Wait {
    double fill = 0;
    double drain = 0;
  };
  const auto through = [&](const Stage& stage, Wait wait, Stopwatch& own, const Stopwatch& first) {
    const double after = std::max(update_seconds(plan, stage, own),
                                  drains ? wait.drain + update_seconds(plan, stages.front(), first) : 0);
    return std::max(wait.fill + passes_seconds(plan, stage, own) + after,
                    plan.layout().micro_batches * own.sharding(stage));
  };
  Stopwatch rough(plan, cluster);
  double seconds = 0;
  const Stage* slowest = &stages.front();
  Wait wait;
  Wait slowests_wait;
  for (const Stage& stage : stages) {
    if (const double own = through(stage, wait, rough, rough); own > seconds) {
      seconds = own;
      slowest = &stage;
      slowests_wait = wait;
    }
    wait.fill += rough.seconds(stage.chunks.front(), Direction::forward);
    if (drains) wait.drain += rough.seconds(stage.chunks.front(), Direction::backward);
  }
  if (cluster.probe == nullptr) return seconds;
  Stopwatch exact(plan, cluster, cluster.probe, slowest->index);
  return std::max(seconds, through(*slowest, slowests_wait, exact, Stopwatch(plan, cluster, cluster.probe)));
}

}  // namespace

Bounds lower_bounds(const Plan& plan, const Cluster& cluster) {
  constexpr double rounding = 1 - 1e-6;
  std::vector<Stage> stages;
  Bounds bounds;
  for (int index = 0; index < plan.layout().pipeline; ++index) {
    const double bytes = memory_in_flight(plan, stages.emplace_back(plan.stage(index, 0)));
    bounds.peak_memory = std::max(bounds.peak_memory, Bytes::from(bytes * rounding));
    if (bounds.peak_memory > cluster.system.device.memory.value_or(bounds.peak_memory)) return bounds;
  }
  if (cluster.system.quantum.ps > 0) return bounds;  // durations are rounded down
  double seconds = least_seconds(plan, stages, cluster);
  for (const system::Straggler& straggler : cluster.system.stragglers) seconds *= std::min(1.0, straggler.slowdown);
  bounds.step_time = Time::from_seconds(seconds * rounding);
  return bounds;
}

Bounds lower_bounds(const workload::Workload& workload, const Cluster& cluster) {
  const auto* model = dynamic_cast<const LlmWorkload*>(&workload);
  return model == nullptr ? Bounds{} : lower_bounds(Plan(model->settings(), cluster.accelerators), cluster);
}

}  // namespace orrery::study::llm
