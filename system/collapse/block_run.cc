#include "system/collapse/block_run.h"

namespace orrery::system {
namespace {

BlockRun::PhaseTimes shifted(const BlockRun::PhaseTimes& times, Time by) {
  return {times.start + by, times.work, times.work_end + by, times.flow_start + by, times.flow_end + by};
}

}  // namespace

void BlockRun::begin(const PricedBlock& block, Time now) {
  block_ = &block;
  began_ = now;
  profile_ = nullptr;
  phases_.clear();
  rewound_ = {};
  reported_ = {.until = now};
}

BlockRun::Profile BlockRun::profile() const {
  Profile profile;
  profile.phases.reserve(phases_.size());
  for (const PhaseTimes& times : phases_) profile.phases.push_back(shifted(times, Time{} - began_));
  Reported nothing_yet;
  measure(*block_, profile.phases, profile.phases.back().end(), true, nothing_yet, profile.usage);
  return profile;
}

void BlockRun::own_phases() {
  if (profile_ == nullptr) return;
  for (const PhaseTimes& times : profile_->phases) phases_.push_back(shifted(times, began_));
  profile_ = nullptr;
}

void BlockRun::rewind(Time now) {
  while (!phases_.empty() && last_times().start > now) phases_.pop_back();
  if (phases_.empty()) return;
  rewound_ = {phases_.size(), now, pace_before(now)};
  if (last_times().flow_start > now) set_flow(Time::never(), Time::never());
}

const BlockUsage& BlockRun::take_usage(Time now, bool includes_starts, BlockUsage& scratch) {
  if (profile_ == nullptr) {
    measure(*block_, phases_, now, includes_starts, reported_, scratch);
    return scratch;
  }
  const bool is_whole = reported_.started == 0 && now == began_ + profile_->phases.back().end();
  if (is_whole) {
    reported_ = {now, profile_->phases.size(), profile_->phases.size(), profile_->usage.growth};
    return profile_->usage;
  }
  reported_.until = reported_.until - began_;
  measure(*block_, profile_->phases, now - began_, includes_starts, reported_, scratch);
  reported_.until = now;
  return scratch;
}

void BlockRun::measure(const PricedBlock& block, std::span<const PhaseTimes> times, Time until, bool includes_starts,
                       Reported& reported, BlockUsage& usage) {
  usage = block.no_usage;
  const Time from = reported.until;
  const auto within_span = [&](Time time) { return std::clamp(time, from, until); };
  const Bytes held_before = reported.held;
  Bytes peak = held_before;

  for (std::size_t index = reported.ended; index < times.size(); ++index) {
    const PricedBlock::Phase& phase = block.phases[index];
    const PhaseTimes& own = times[index];
    if (index == reported.started) {
      if (own.start > until || (own.start == until && !includes_starts)) break;
      ++reported.started;
      peak = std::max(peak, phase.held);
    }
    reported.held = phase.held;
    if (own.work_end <= until) reported.held = reported.held - phase.work_frees;
    if (own.flow_end <= until) reported.held = reported.held - phase.collective_frees;

    const Time start = within_span(own.start);
    const Time work_end = within_span(own.work_end);
    Time& work = phase.is_host ? usage.host : usage.compute;
    work += work_end - start;
    if (phase.slot.exists()) {
      const Time flow_end = within_span(own.flow_end);
      const Time hidden_until = std::min(std::max(work_end, within_span(own.flow_start)), flow_end);
      usage.communication += flow_end - start;
      usage.overlap += std::min(work_end, flow_end) - start;
      usage.exposed[phase.exposure].time += flow_end - hidden_until;
    }
    if (own.end() > until) break;
    ++reported.ended;
  }
  reported.until = until;
  usage.growth = reported.held - held_before;
  usage.peak_growth = peak - held_before;
}

}  // namespace orrery::system
