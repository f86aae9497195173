// Links are shared max-min fairly. A transfer waits out its latency, holding no bandwidth, and then moves its bytes as
// one variable of the solver.

#include <algorithm>
#include <utility>

#include "core/event_queue.h"
#include "core/pool.h"
#include "network/backends/kinds.h"
#include "network/backends/max_min.h"

namespace orrery::network {
namespace {

// A repeated transfer leaves its links idle between repeats, and others use them then. Slices keep that effect without
// an event for every repeat.
constexpr std::int64_t most_slices = 8;
constexpr double negligible_idle_share = 0.01;

class Flows final : public Backend {
 public:
  explicit Flows(const std::vector<Link>& links) : links_(links) {}

  void start(Time now, const Transfer& transfer, std::uint64_t token) override {
    const Index index = open(transfer, token);
    const double rate = claim_links(now, index);
    if (rate > 0 && flows_[index].slices == 1 && transfer.bytes > 0) return go_alone(now, index, rate);
    begin_slice(now, index);
  }

  [[nodiscard]] std::optional<Time> time_alone(const Transfer& transfer) const override {
    const double rate = rate_alone(transfer);
    if (transfer.bytes == 0 || slices_of(transfer) > 1 || rate == 0) return std::nullopt;
    return (transfer.footprint.latency + transfer.pause) * transfer.repeat +
           Time::from_seconds(transfer.bytes * static_cast<double>(transfer.repeat) / rate);
  }

  void resume(Time started, Time now, const Transfer& transfer, std::uint64_t token) override {
    const Index index = open(transfer, token);
    const bool is_alone = claim_links(now, index) > 0;
    const Time end = started + time_alone(transfer).value_or(Time{});
    Flow& flow = flows_[index];
    if (end - transfer.pause * transfer.repeat <= now) {
      flow.slices = 0;
      flow.stage = Stage::pausing;
      schedule(end, index);
      return;
    }
    go_alone(started, index, rate_alone(transfer));
    if (!is_alone) end_solitude(now, index);
  }

  Time next(Time now) override {
    if (std::exchange(is_stale_, false)) {
      for (const Index index : solver_.solve()) change_rate(now, index);
    }
    while (!events_.empty() && is_superseded(events_.peek())) events_.pop();
    return events_.next();
  }

  void advance(Time now, std::vector<std::uint64_t>& finished) override {
    while (events_.next() == now) {
      const Event event = events_.pop();
      if (is_superseded(event)) continue;
      Flow& flow = flows_[event.flow];
      if (flow.stage == Stage::waiting && flow.bytes_left > 0) {
        flow.rate = 0;
        enter_solver(event.flow);
        continue;
      }
      if (flow.stage == Stage::moving) {
        solver_.remove(event.flow);
        is_stale_ = true;
      }
      const Time resume = flow.stage == Stage::pausing ? now : now + flow.transfer.pause * flow.repeats;
      if (flow.slices > 0) {
        begin_slice(resume, event.flow);
      } else if (resume > now) {
        flow.stage = Stage::pausing;
        schedule(resume, event.flow);
      } else {
        flow.stage = Stage::waiting;
        for (const Load& load : flow.transfer.footprint.loads) --claims_[load.link].flows;
        finished.push_back(flow.token);
        flows_.release(event.flow);
      }
    }
  }

 private:
  enum class Stage : std::uint8_t { waiting, moving, pausing, alone };
  struct Flow {
    Transfer transfer;  // `repeat` counts what no slice has taken yet
    std::uint64_t token = 0;
    std::int64_t slices = 0;   // not yet begun
    std::int64_t repeats = 0;  // in this one
    Stage stage = Stage::waiting;
    double bytes_left = 0;
    double rate = 0;
    Time since;
    Index version = 0;
  };
  // The flows that have started on a link and not finished.
  struct Claim {
    Index flows = 0;
    Index latest = 0;
  };
  struct Event {
    Index flow;
    Index version;
  };

  [[nodiscard]] bool is_superseded(Event event) const { return flows_[event.flow].version != event.version; }
  void schedule(Time when, Index index) { events_.push(when, {index, ++flows_[index].version}); }

  static std::int64_t slices_of(const Transfer& transfer) {
    const double idle = (transfer.footprint.latency + transfer.pause).seconds();
    const bool is_busy = idle * transfer.footprint.rate.bytes_per_second < negligible_idle_share * transfer.bytes;
    return is_busy || transfer.bytes == 0 ? 1 : std::min(transfer.repeat, most_slices);
  }

  [[nodiscard]] double rate_alone(const Transfer& transfer) const {
    double rate = transfer.rate_cap.bytes_per_second;
    for (const Load& load : transfer.footprint.loads)
      rate = std::min(rate, MaxMin::level(links_[load.link].bandwidth.bytes_per_second, load.weight));
    return rate;
  }

  Index open(const Transfer& transfer, std::uint64_t token) {
    while (solver_.constraint_count() < links_.size()) {
      solver_.add_constraint(links_[solver_.constraint_count()].bandwidth.bytes_per_second);
      claims_.emplace_back();
    }
    const Index index = flows_.take();
    Flow& flow = flows_[index];
    flow.transfer = transfer;
    flow.token = token;
    flow.stage = Stage::waiting;
    flow.slices = slices_of(transfer);
    return index;
  }

  // Returns the flow's rate if it has its links to itself, and otherwise 0.
  double claim_links(Time now, Index index) {
    const Transfer& transfer = flows_[index].transfer;
    double rate = transfer.rate_cap.bytes_per_second;
    for (const Load& load : transfer.footprint.loads) {
      Claim& claim = claims_[load.link];
      rate = std::min(rate, MaxMin::level(links_[load.link].bandwidth.bytes_per_second, load.weight));
      if (claim.flows > 0) rate = 0;
      if (claim.flows == 1 && flows_[claim.latest].stage == Stage::alone) end_solitude(now, claim.latest);
      claim = {claim.flows + 1, index};
    }
    return rate;
  }

  // Most flows meet no other. Such a flow skips the solver, and has one event, at the time that the solver would give.
  void go_alone(Time now, Index index, double rate) {
    Flow& flow = flows_[index];
    flow.since = take_slice(now, flow);
    flow.stage = Stage::alone;
    flow.rate = rate;
    schedule(flow.since + Time::from_seconds(flow.bytes_left / rate), index);
  }

  // Puts a flow that has been alone in the state that the solver would have it in.
  void end_solitude(Time now, Index index) {
    Flow& flow = flows_[index];
    if (flow.since <= now) return enter_solver(index);
    flow.stage = Stage::waiting;
    schedule(flow.since, index);
  }

  void enter_solver(Index index) {
    Flow& flow = flows_[index];
    flow.stage = Stage::moving;
    solver_.add(index, flow.transfer.footprint.loads, flow.transfer.rate_cap.bytes_per_second, flow.transfer.priority);
    is_stale_ = true;
  }

  // Returns when its latency ends.
  static Time take_slice(Time when, Flow& flow) {
    flow.repeats = flow.transfer.repeat / flow.slices--;
    flow.transfer.repeat -= flow.repeats;
    flow.bytes_left = flow.transfer.bytes * static_cast<double>(flow.repeats);
    return when + flow.transfer.footprint.latency * flow.repeats;
  }

  void begin_slice(Time when, Index index) {
    flows_[index].stage = Stage::waiting;
    schedule(take_slice(when, flows_[index]), index);
  }

  void change_rate(Time now, Index index) {
    Flow& flow = flows_[index];
    if (flow.rate > 0 && flow.rate == solver_.value(index)) return;
    if (flow.rate > 0) flow.bytes_left = std::max(0.0, flow.bytes_left - flow.rate * (now - flow.since).seconds());
    flow.since = now;
    flow.rate = solver_.value(index);
    if (flow.rate > 0) {
      schedule(now + Time::from_seconds(flow.bytes_left / flow.rate), index);
    } else {
      ++flow.version;
    }
  }

  const std::vector<Link>& links_;
  std::vector<Claim> claims_;
  MaxMin solver_;
  bool is_stale_ = false;
  Pool<Flow> flows_;
  EventQueue<Event> events_;
};

}  // namespace

BackendKind flow_backend() {
  return {"flow", LinkDetail::limiting, true,
          [](const std::vector<Link>& links, Time /*quantum*/) { return std::make_unique<Flows>(links); }};
}

}  // namespace orrery::network
