#include "system/collectives/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "core/text.h"
#include "system/collectives/algorithms.h"
#include "system/collectives/themis.h"

namespace orrery::system {
namespace {

constexpr int reduction_passes = 3;  // two reads and a write

bool works_by_tier(Collective op) { return !has_root(op) && op != Collective::barrier; }

bool is_flat(const Method& method) {
  return method.hierarchy == Hierarchy::flat ||
         (!method.algorithms.empty() && method.algorithms.front().takes_whole_group);
}

// What a chunk does along one axis.
struct TierLeg {
  enum class Queues : std::uint8_t { all, first_half, second_half };

  Collective op;
  std::size_t axis;
  double size;
  Queues queues = Queues::all;
};

class PlanMaker {
 public:
  PlanMaker(const CollectiveSettings& settings, std::span<const network::Level> levels, Time quantum,
            Communicator& communicator, Plan& plan)
      : settings_(settings),
        levels_(levels),
        quantum_(quantum),
        communicator_(communicator),
        plan_(plan),
        call_(plan.call),
        method_(settings.method(call_.op, communicator.is_subgroup)),
        flat_(is_flat(method_) || !works_by_tier(call_.op)),
        axes_(communicator.shape.axes) {
    if (flat_) axes_ = {{{1, communicator.shape.size}, axes_.back().level}};
  }

  void make() {
    const double chunk = cut();
    std::vector<std::size_t> order(axes_.size());
    std::iota(order.begin(), order.end(), 0);
    const bool balances = settings_.themis && axes_.size() > 1 && call_.op != Collective::all_to_all;
    Themis themis(axes_.size(), [&](const std::size_t axis, double size) { return busy_seconds(axis, size); });
    std::vector<std::array<Index, 3>> dealt(axes_.size());
    for (Index i = 0; i < plan_.chunks; ++i) {
      if (balances) order = themis.order(chunk * (call_.op == Collective::all_gather ? communicator_.shape.size : 1));
      for (const TierLeg& leg : legs(order, chunk)) {
        if (balances) themis.add(leg.axis, busy_seconds(leg));
        visit(leg, dealt[leg.axis][static_cast<std::size_t>(leg.queues)]++);
      }
    }
    communicator_.queues =
        std::max(communicator_.queues, static_cast<Index>(axes_.size()) * static_cast<Index>(settings_.queues));
  }

 private:
  [[nodiscard]] double rounded(double bytes) const {
    return settings_.rounds_down ? std::floor(bytes * (1 + 1e-15)) : bytes;
  }

  // Sets the number of chunks, and returns their size.
  double cut() {
    const double size = call_.bytes.real();
    const double chunk = rounded(size / settings_.chunks);
    plan_.chunks = static_cast<Index>(settings_.chunks);
    if (call_.op != Collective::barrier && call_.op != Collective::all_gather &&
        chunk < settings_.smallest_chunk.real()) {
      return settings_.smallest_chunk.real();
    }
    if (chunk == 0) plan_.chunks = 1;
    if (chunk > 0 && settings_.rounds_down) plan_.chunks = static_cast<Index>(std::ceil(size / chunk));
    return chunk == 0 ? size : chunk;
  }

  [[nodiscard]] const Algorithm& algorithm(std::size_t axis) const {
    const auto tier = static_cast<std::size_t>(flat_ ? 0 : levels_[static_cast<Index>(axes_[axis].level)].tier);
    return method_.algorithms[std::min(tier, method_.algorithms.size() - 1)];
  }

  // An all-reduce scatters on its way out, where the tier's algorithm can, and gathers on its way back.
  [[nodiscard]] std::vector<TierLeg> legs(const std::vector<std::size_t>& order, double size) const {
    std::vector<TierLeg> out;
    std::vector<TierLeg> back;
    const bool scatters = call_.op == Collective::all_reduce && method_.hierarchy != Hierarchy::full;
    for (std::size_t i = 0; i < order.size(); ++i) {
      const std::size_t axis = order[call_.op == Collective::all_gather ? order.size() - 1 - i : i];
      const int members = axes_[axis].dimension.size;
      const bool splits = scatters && (i + 1 < order.size() || (settings_.themis && i > 0)) &&
                          algorithm(axis).schedule({Collective::reduce_scatter, 2, 0}).has_value();
      out.push_back({splits ? Collective::reduce_scatter : call_.op, axis, size,
                     scatters ? TierLeg::Queues::first_half : TierLeg::Queues::all});
      if (out.back().op == Collective::reduce_scatter) size = rounded(size / members);
      if (out.back().op == Collective::all_gather) size *= members;
      if (splits) back.push_back({Collective::all_gather, axis, size, TierLeg::Queues::second_half});
    }
    // What comes back is what was scattered, less what rounding lost.
    for (auto leg = back.rbegin(); leg != back.rend(); ++leg) {
      out.push_back({leg->op, leg->axis, size, leg->queues});
      size *= axes_[leg->axis].dimension.size;
    }
    return out;
  }

  [[nodiscard]] Schedule schedule(const TierLeg& leg) const {
    const Algorithm& chosen = algorithm(leg.axis);
    Request request{leg.op, axes_[leg.axis].dimension.size, leg.size, call_.root};
    if (chosen.takes_whole_group && !flat_) {
      throw SettingError(method_.key,
                         fmt::format("names {} for one tier, but it spans them all. Name it alone.", chosen.name));
    }
    if (chosen.takes_whole_group)
      request = {leg.op,  request.ranks, leg.size,       call_.root, &communicator_.shape,
                 levels_, call_.senders, call_.receivers};
    std::optional<Schedule> steps = chosen.schedule(request);
    if (!steps && method_.key.ends_with(name_of(call_.op))) {
      throw SettingError(method_.key, fmt::format("names {}, which has no {}. Try direct or halving_doubling.",
                                                  chosen.name, name_of(leg.op)));
    }
    if (!steps) steps = works_by_tier(leg.op) ? halving_doubling(request) : direct(request);
    return std::move(steps).value_or(Schedule{});
  }

  // How long a leg keeps each member's links busy.
  [[nodiscard]] double busy_seconds(const TierLeg& leg) const {
    const network::Level& level = levels_[static_cast<Index>(axes_[leg.axis].level)];
    double bytes = 0;
    for (const Step& step : schedule(leg)) {
      const bool fans_out = std::holds_alternative<network::Everyone>(step.traffic.front().pattern);
      const double messages =
          fans_out ? axes_[leg.axis].dimension.size - 1.0 : static_cast<double>(step.traffic.size());
      bytes += step.bytes * static_cast<double>(step.repeat) * (level.wiring == network::Wiring::full ? 1 : messages);
    }
    return bytes / level.bandwidth.bytes_per_second;
  }
  [[nodiscard]] double busy_seconds(std::size_t axis, double size) const {
    return busy_seconds({Collective::reduce_scatter, axis, size});
  }

  void visit(const TierLeg& leg, Index turn) {
    const auto queues = static_cast<Index>(settings_.queues);
    const Index half = queues / 2;
    Index queue = turn % queues;
    if (half > 0 && leg.queues == TierLeg::Queues::first_half) queue = turn % half;
    if (half > 0 && leg.queues == TierLeg::Queues::second_half) queue = half + turn % (queues - half);
    const bool reversed = half > 0 && queue >= half;
    const auto [entry, is_new] =
        phases_.try_emplace({leg.op, leg.axis, leg.size, reversed}, static_cast<Index>(phases_.size()));
    if (is_new) plan_.phases.push_back(phase(leg, reversed));
    plan_.visits.push_back({entry->second, static_cast<Index>(leg.axis) * queues + queue});
  }

  // In an uneven all-to-all that goes tier by tier, what a member holds has been evened out along the axes behind it,
  // and is bound for all the members along the axes ahead.
  void place(network::Part& part, std::size_t axis, bool is_direct) const {
    part.dimension = axes_[axis].dimension;
    if (!is_direct) return;
    part.senders = call_.senders;
    part.receivers = call_.receivers;
    for (std::size_t other = 0; other < axes_.size(); ++other) {
      if (other != axis) average_along(other < axis ? part.senders : part.receivers, axes_[other].dimension);
    }
  }

  Phase phase(const TierLeg& leg, bool reversed) {
    const Time delay = settings_.endpoint_delay(communicator_.is_subgroup);
    Phase phase{leg.size * (leg.op == Collective::all_gather ? axes_[leg.axis].dimension.size : 1), delay, {}};
    const Algorithm& chosen = algorithm(leg.axis);
    for (Step& step : schedule(leg)) {
      for (network::Part& part : step.traffic) {
        if (auto* shift = std::get_if<network::Shift>(&part.pattern); shift != nullptr && reversed)
          shift->by = -shift->by;
        const bool is_direct =
            std::holds_alternative<network::Everyone>(part.pattern) || chosen.name.starts_with("direct");
        if (!chosen.takes_whole_group) place(part, leg.axis, is_direct);
      }
      const double bytes = rounded(step.bytes);
      Time pause = delay;
      if (step.reduces && settings_.reduction_bandwidth) {
        pause += quantised(bytes / settings_.reduction_bandwidth->bytes_per_second, quantum_) * reduction_passes;
      }
      std::vector<PlannedTraffic>& known = communicator_.traffic;
      PlannedTraffic planned{std::move(step.traffic), call_.order};
      const auto traffic = static_cast<Index>(std::ranges::find(known, planned) - known.begin());
      if (traffic == known.size()) known.push_back(std::move(planned));
      phase.steps.push_back({traffic, bytes, step.repeat, pause, step.latency, step.rate_cap, step.pipelined});
    }
    return phase;
  }

  const CollectiveSettings& settings_;
  std::span<const network::Level> levels_;
  Time quantum_;
  Communicator& communicator_;
  Plan& plan_;
  const Call& call_;
  const Method& method_;
  bool flat_;
  std::vector<GroupShape::Axis> axes_;
  std::map<std::tuple<Collective, std::size_t, double, bool>, Index> phases_;
};

}  // namespace

Plan Planner::plan(Call call, Communicator& communicator) {
  if (call.op == Collective::reduce_scatter_block) call.op = Collective::reduce_scatter;
  Plan plan{.call = std::move(call)};
  const std::string& file =
      plan.call.file.empty() ? settings_.method(plan.call.op, communicator.is_subgroup).file.text : plan.call.file;
  if (plan.call.recorded || communicator.shape.size == 1) {
    plan.fixed = plan.call.recorded.value_or(Time{});
  } else if (!file.empty()) {
    plan.imported = imported(file, plan.call, communicator.shape.size);
  } else {
    PlanMaker(settings_, topology_.levels(), quantum_, communicator, plan).make();
  }
  return plan;
}

MemberOrder Planner::order_of(const Call& call, bool is_subgroup) const {
  const Method& method =
      settings_.method(call.op == Collective::reduce_scatter_block ? Collective::reduce_scatter : call.op, is_subgroup);
  if (!call.file.empty() || !method.file.text.empty()) return MemberOrder::listed;
  const bool follows_tiers = method.hierarchy != Hierarchy::flat || method.algorithms.front().takes_whole_group;
  return follows_tiers ? MemberOrder::by_node : MemberOrder::listed;
}

std::shared_ptr<const ImportedAlgorithm> Planner::imported(const std::string& path, const Call& call, int members) {
  std::shared_ptr<const ImportedAlgorithm>& algorithm = imported_[path];
  if (!algorithm) algorithm = std::make_shared<const ImportedAlgorithm>(import_algorithm(path));
  if (algorithm->job.ranks() != members) {
    throw InputError(fmt::format("{}: the algorithm is for {}, but is used for {} among {}.", path,
                                 counted(algorithm->job.ranks(), "rank"), name_of(call.op), members));
  }
  if (algorithm->op.value_or(call.op) != call.op) {
    throw InputError(fmt::format("{}: the algorithm is for {}, but is used for {}.", path,
                                 name_of(algorithm->op.value_or(call.op)), name_of(call.op)));
  }
  return algorithm;
}

}  // namespace orrery::system
