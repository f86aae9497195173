#include "system/engine/engine.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "system/engine/channels.h"
#include "system/engine/collectives.h"
#include "system/engine/deadlock.h"

namespace orrery::system {
namespace {

using workload::Task;
using workload::TaskKind;

// An operation's entry in RankState::waiting counts its unfinished parents, until it starts and takes one of these.
enum Mark : Index { started_mark = no_index - 2, flowing_mark, finished_mark };

constexpr std::uint64_t most_ops = 2'000'000'000;

// The half-normal, by the Box-Muller transform.
double half_normal(std::uint64_t hash) {
  return std::sqrt(-2 * std::log(unit_interval(hash))) * std::cos(std::numbers::pi / 2 * unit_interval(scramble(hash)));
}

class Engine final : public OpSink {
 public:
  Engine(const PlacedJob& placed, const FoldedJob& folded, std::span<Listener* const> listeners)
      : placed_(placed),
        folded_(folded),
        listeners_(listeners),
        clock_(placed.network.backend.make(folded.is_folded ? folded.links : placed.router->links(),
                                           placed.settings.quantum)),
        on_timer_(clock_.attach([this](std::uint64_t token) {
          timer_ended({high_of(token), low_of(token)});
        })),
        collectives_({placed, folded, clock_, *this}),
        channels_({placed, folded, clock_, *this}),
        ranks_(folded.ranks.size()) {
    for (const RankClass& rank : folded.ranks) total_ops_ += placed.job.program(rank.representative).ops.size();
    if (total_ops_ > most_ops)
      throw InputError("the ranks that do not fold pass the limit of 2,000,000,000 operations between them.");
    for (Index index = 0; index < ranks_.size(); ++index) set_up(index);
  }

  std::uint64_t run(const Progress& progress, Warnings& warnings) {
    constexpr std::uint64_t events_between_reports = 1 << 13;
    for (Listener* listener : listeners_) listener->begin(placed_, folded_);
    std::uint64_t next_report = events_between_reports;
    do {
      start_ready();
      if (!progress || clock_.events() < next_report) continue;
      next_report = clock_.events() + events_between_reports;
      if (!progress(static_cast<double>(finished_ops_) / static_cast<double>(total_ops_))) throw Stopped();
    } while (clock_.advance());
    if (const Index open_group = collectives_.unfinished_group();
        finished_ops_ < total_ops_ || open_group != no_index) {
      throw DeadlockError(describe_deadlock(
          placed_, folded_, last_finish_, [this](OpRef op) { return state_of(op); }, open_group));
    }
    channels_.warn_of_mismatches(warnings);
    for (Listener* listener : listeners_) listener->end(last_finish_);
    return clock_.events();
  }

  void flow(OpRef op) override {
    RankState& rank = ranks_[op.rank];
    if (rank.waiting[op.op] != started_mark) return;
    rank.waiting[op.op] = flowing_mark;
    const Task& task = rank.program->task_of(op.op);
    if (task.kind == TaskKind::collective && rank.collectives++ == 0) mark_contention(op.rank);
    for (Listener* listener : listeners_) listener->flowing(clock_.now(), op, task);
  }

  void finish(OpRef op) override {
    RankState& rank = ranks_[op.rank];
    const Task& task = rank.program->task_of(op.op);
    const bool was_flowing = std::exchange(rank.waiting[op.op], finished_mark) == flowing_mark;
    ++finished_ops_;
    last_finish_ = clock_.now();
    if (was_flowing && task.kind == TaskKind::collective && --rank.collectives == 0) mark_contention(op.rank);
    if (task.stream != no_index) {
      rank.streams[task.stream].running = no_index;
      if (!rank.streams[task.stream].ready.empty()) rank.note(task.stream);
    }
    for (Listener* listener : listeners_) listener->finished(clock_.now(), op, task, was_flowing);
    for (const Index next : rank.program->successors(op.op)) {
      if (--rank.waiting[next] == 0) push_ready(rank, next);
    }
    if (!std::exchange(rank.has_news, true)) news_.push_back(op.rank);
  }

 private:
  struct Stream {
    std::vector<Index> ready;  // a heap
    Index running = no_index;
    Time end;  // of running compute
    bool is_slowed = false;
  };
  struct RankState {
    const workload::Program* program = nullptr;
    Index program_index = 0;
    std::vector<Index> waiting;
    std::vector<Stream> streams;  // the last holds operations that have none
    int collectives = 0;          // that are flowing
    bool has_news = false;
    bool contention_changed = false;
    std::uint64_t stirred = 0;  // a bit for each stream that may be able to start something, modulo 64

    void note(Index stream) { stirred |= 1ULL << stream % 64; }
  };
  // A collective that is first in its stream. The order in which these start decides their groups' turns.
  struct Candidate {
    Index op;
    Index program;
    Index rank;

    auto operator<=>(const Candidate&) const = default;
  };

  void set_up(Index index) {
    RankState& rank = ranks_[index];
    rank.program_index = placed_.job.program_index(folded_.ranks[index].representative);
    rank.program = &placed_.job.programs[rank.program_index];
    rank.waiting = rank.program->parent_counts();
    rank.streams.resize(rank.program->streams.size() + 1);
    for (Index op = 0; op < rank.waiting.size(); ++op) {
      if (rank.waiting[op] == 0) push_ready(rank, op);
    }
    rank.has_news = true;
    news_.push_back(index);
  }

  [[nodiscard]] OpState state_of(OpRef op) const {
    const Index mark = ranks_[op.rank].waiting[op.op];
    if (mark < started_mark) return mark == 0 ? OpState::ready : OpState::blocked;
    return static_cast<OpState>(static_cast<Index>(OpState::started) + mark - started_mark);
  }

  static void push_ready(RankState& rank, Index op) {
    const Index stream = rank.program->task_of(op).stream;
    std::vector<Index>& ready = (stream == no_index ? rank.streams.back() : rank.streams[stream]).ready;
    if (stream != no_index) rank.note(stream);
    ready.push_back(op);
    if (ready.size() > 1) std::ranges::push_heap(ready, std::greater{});
  }
  static Index pop_ready(Stream& stream) {
    if (stream.ready.size() > 1) std::ranges::pop_heap(stream.ready, std::greater{});
    const Index op = stream.ready.back();
    stream.ready.pop_back();
    return op;
  }

  void start_ready() {
    for (const Index index : news_) offer_ready(index);
    for (const Index index : news_) ranks_[index].has_news = false;
    news_.clear();
    if (!candidates_.empty()) start_collectives();
    if (!accesses_.empty()) start_accesses();
    collectives_.dispatch();
    for (const Index index : contended_) retime(index);
    contended_.clear();
  }

  // Markers, and receives of what has already come, finish at once and may make an earlier operation ready.
  void offer_ready(Index index) {
    RankState& rank = ranks_[index];
    while (!rank.streams.back().ready.empty()) offer({index, pop_ready(rank.streams.back())});
    for (std::uint64_t bits = std::exchange(rank.stirred, 0); bits != 0; bits &= bits - 1) {
      for (auto stream = static_cast<Index>(std::countr_zero(bits)); stream + 1 < rank.streams.size(); stream += 64)
        fill(index, stream);
    }
  }

  void fill(Index index, Index stream) {
    Stream& state = ranks_[index].streams[stream];
    if (state.running == no_index && !state.ready.empty()) offer({index, state.running = pop_ready(state)});
  }

  void offer(OpRef op) {
    const RankState& rank = ranks_[op.rank];
    const Task& task = rank.program->task_of(op.op);
    if (task.kind != TaskKind::collective || task.slot == no_index) return start(op, task);
    candidates_.push_back({op.op, rank.program_index, op.rank});
    if (candidates_.size() > 1) std::ranges::push_heap(candidates_, std::greater{});
  }

  // A collective that is out of turn gives way to its stream's next ready operation.
  void start_collectives() {
    while (!candidates_.empty()) {
      if (candidates_.size() > 1) std::ranges::pop_heap(candidates_, std::greater{});
      const OpRef op{candidates_.back().rank, candidates_.back().op};
      candidates_.pop_back();
      RankState& rank = ranks_[op.rank];
      const Task& task = rank.program->task_of(op.op);
      const std::size_t membership = folded_.membership(op.rank, task.slot);
      const Index call = placed_.calls[rank.program_index].call_of_op[op.op];
      if (collectives_.may_start(membership, call)) {
        announce(op, task);
        collectives_.start(op, membership, call);
        if (!held_.empty()) offer_held(op.rank);
        continue;
      }
      held_.push_back(op);
      if (task.stream == no_index) continue;
      rank.streams[task.stream].running = no_index;
      fill(op.rank, task.stream);
    }
    for (const OpRef op : held_) push_ready(ranks_[op.rank], op.op);
    held_.clear();
  }

  // Taking one turn can bring the turn of a collective that the rank was holding back on another stream.
  void offer_held(Index index) {
    const auto own = std::partition(held_.begin(), held_.end(), [&](OpRef op) { return op.rank != index; });
    if (own == held_.end()) return;
    std::for_each(own, held_.end(), [&](OpRef op) { push_ready(ranks_[index], op.op); });
    held_.erase(own, held_.end());
    offer_ready(index);
  }

  void announce(OpRef op, const Task& task) {
    ranks_[op.rank].waiting[op.op] = started_mark;
    for (Listener* listener : listeners_) listener->started(clock_.now(), op, task);
  }

  [[nodiscard]] Time duration_of(OpRef op) const {
    const RankState& rank = ranks_[op.rank];
    return placed_.durations[rank.program_index][rank.program->ops[op.op].task];
  }

  void start(OpRef op, const Task& task) {
    announce(op, task);
    if (task.kind == TaskKind::compute || task.kind == TaskKind::host) return start_compute(op, task);
    if (task.kind == TaskKind::marker && task.stream == no_index && !task.recorded) return finish(op);
    if (task.recorded || task.kind == TaskKind::marker || task.kind == TaskKind::collective) {
      if (communicates(task.kind)) flow(op);
      return clock_.after(duration_of(op), on_timer_, to_token(op.rank, op.op));
    }
    if (task.kind == TaskKind::remote_memory) return accesses_.push_back(op);
    const Index channel = folded_.group_of_membership[folded_.membership(op.rank, task.slot)];
    task.kind == TaskKind::send ? channels_.send(op, channel, task)
                                : channels_.receive(op, channel, task.stream == no_index);
  }

  void start_compute(OpRef op, const Task& task) {
    const Settings& settings = placed_.settings;
    const Rank rank = folded_.ranks[op.rank].representative;
    double factor = placed_.slowdowns[static_cast<Index>(rank)];
    if (settings.jitter > 0)
      factor *= 1 + settings.jitter * half_normal(hash_of(settings.seed, to_token(static_cast<Index>(rank), op.op)));
    Time duration = duration_of(op).scaled(factor);
    if (task.stream != no_index) {
      Stream& stream = ranks_[op.rank].streams[task.stream];
      stream.is_slowed = is_slowed(ranks_[op.rank], task);
      if (stream.is_slowed) duration = duration.scaled(1 + settings.device.overlap_slowdown);
      stream.end = clock_.now() + duration;
    }
    clock_.after(duration, on_timer_, to_token(op.rank, op.op));
  }

  // Kernels give up a share of the device while a collective runs. A recorded time already holds that effect.
  [[nodiscard]] bool is_slowed(const RankState& rank, const Task& task) const {
    return rank.collectives > 0 && (task.yields || !task.kernels.empty()) &&
           placed_.settings.device.overlap_slowdown > 0;
  }

  void mark_contention(Index index) {
    if (placed_.settings.device.overlap_slowdown > 0 && !std::exchange(ranks_[index].contention_changed, true))
      contended_.push_back(index);
  }

  void retime(Index index) {
    RankState& rank = ranks_[index];
    rank.contention_changed = false;
    for (Stream& stream : rank.streams) {
      if (stream.running == no_index) continue;
      const Task& task = rank.program->task_of(stream.running);
      if (task.kind != TaskKind::compute || is_slowed(rank, task) == stream.is_slowed) continue;
      stream.is_slowed = !stream.is_slowed;
      const double slowdown = 1 + placed_.settings.device.overlap_slowdown;
      const Time left = (stream.end - clock_.now()).scaled(stream.is_slowed ? slowdown : 1 / slowdown);
      stream.end = clock_.now() + left;
      clock_.after(left, on_timer_, to_token(index, stream.running));
    }
  }

  void timer_ended(OpRef op) {
    const RankState& rank = ranks_[op.rank];
    const Task& task = rank.program->task_of(op.op);
    const bool was_retimed =
        task.kind == TaskKind::compute && task.stream != no_index && rank.streams[task.stream].end != clock_.now();
    if (rank.waiting[op.op] != finished_mark && !was_retimed) finish(op);
  }

  // Each unit of remote memory serves one access at a time. Those that come together go in order of rank.
  void start_accesses() {
    const Settings& settings = placed_.settings;
    const RemoteMemory::Sharing sharing = settings.remote_memory.value_or(RemoteMemory{}).shared_by;
    std::ranges::stable_sort(accesses_, {}, &OpRef::rank);
    for (const OpRef op : accesses_) {
      NodeId unit = placed_.node_of(folded_.ranks[op.rank].representative);
      if (sharing == RemoteMemory::Sharing::host) unit /= settings.host.accelerators;
      Time& free_at = memory_free_at_[sharing == RemoteMemory::Sharing::cluster ? 0 : unit];
      free_at = std::max(free_at, clock_.now()) + duration_of(op);
      clock_.after(free_at - clock_.now(), on_timer_, to_token(op.rank, op.op));
    }
    accesses_.clear();
  }

  const PlacedJob& placed_;
  const FoldedJob& folded_;
  std::span<Listener* const> listeners_;
  Clock clock_;
  Clock::Handler on_timer_;
  Collectives collectives_;
  Channels channels_;
  std::vector<RankState> ranks_;
  std::unordered_map<NodeId, Time> memory_free_at_;
  std::uint64_t total_ops_ = 0;
  std::uint64_t finished_ops_ = 0;
  Time last_finish_;

  // What the present instant has left to do.
  std::vector<Index> news_;
  std::vector<Candidate> candidates_;
  std::vector<OpRef> held_;
  std::vector<OpRef> accesses_;
  std::vector<Index> contended_;
};

}  // namespace

std::uint64_t run_engine(const PlacedJob& placed, const FoldedJob& folded, std::span<Listener* const> listeners,
                         const Progress& progress, Warnings& warnings) {
  return Engine(placed, folded, listeners).run(progress, warnings);
}

}  // namespace orrery::system
