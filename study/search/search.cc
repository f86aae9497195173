#include "study/search/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/parallel.h"
#include "study/run/run.h"
#include "study/run/workload_cache.h"
#include "study/search/candidates.h"
#include "study/search/leaders.h"

namespace orrery::study {
namespace {

using Viable = Candidates::Viable;

Leaders::Entry at_best(const Viable& viable) { return {viable.least_time, viable.cost, viable.candidate}; }

// Simulates candidates in order of their bounds, and skips each that the leaders so far rule out.
class Race {
 public:
  Race(const Candidates& candidates, std::vector<Viable> viable, std::size_t keep, const Registry& registry)
      : candidates_(candidates),
        viable_(std::move(viable)),
        keep_(keep),
        registry_(registry),
        leaders_(keep),
        runs_(viable_.size()) {}

  void run(int threads, const Progress& progress) {
    const auto work = [&](std::size_t index, const Progress& goes_on) { try_candidate(index, goes_on); };
    for_each_index(viable_.size(), threads, work, [&](double /*done*/) { return !progress || progress(share_done()); });
  }

  // A thread may simulate what another's unfinished run is about to rule out. Counting as one thread would keeps the
  // result the same on any number.
  void report(SearchResult& result) const {
    Leaders in_order(keep_);
    for (std::size_t index = 0; index < viable_.size(); ++index) {
      const Run& run = runs_[index];
      const Viable& viable = viable_[index];
      ++(in_order.rule_out(at_best(viable)) ? result.too_slow : run.failed ? result.invalid : result.evaluated);
      if (run.time) in_order.add({*run.time, viable.cost, viable.candidate});
    }
    for (const Leaders::Entry& entry : leaders_.best()) result.best.push_back(winner(entry));
    for (const Leaders::Entry& entry : leaders_.front()) result.front.push_back(winner(entry));
  }

  [[nodiscard]] std::string first_error() const { return first_error_.second; }
  [[nodiscard]] std::optional<Bytes> least_memory() const { return least_memory_; }

 private:
  struct Run {
    std::optional<Time> time;  // if it fits
    bool failed = false;
  };

  void try_candidate(std::size_t index, const Progress& goes_on) {
    const Viable& viable = viable_[index];
    std::unique_lock lock(mutex_);
    next_ = std::max(next_, index + 1);
    if (leaders_.rule_out(at_best(viable))) return;
    lock.unlock();
    std::optional<Result> result;
    std::string error;
    try {
      result =
          study::run(read_scenario(candidates_.document(viable.candidate), registry_), {.progress = goes_on}, jobs_);
    } catch (const InputError& refusal) {
      error = refusal.what();
    } catch (const DeadlockError& deadlock) {
      error = deadlock.what();
    }
    lock.lock();
    ++tried_;
    if (!result) {
      runs_[index].failed = true;
      first_error_ = std::min(first_error_, {index, error});
    } else if (!result->memory.fits) {
      least_memory_ = std::min(result->memory.peak, least_memory_.value_or(result->memory.peak));
    } else {
      runs_[index].time = result->step_time;
      enter({result->step_time, viable.cost, viable.candidate}, std::move(*result));
    }
  }

  void enter(const Leaders::Entry& entry, Result result) {
    if (leaders_.rule_out(entry)) return;
    leaders_.add(entry);
    results_.emplace(entry, std::move(result));
    std::erase_if(results_, [&](const auto& kept) { return leaders_.rule_out(kept.first); });
  }

  // What is left is judged by the leaders so far, from a sample of it.
  double share_done() {
    constexpr std::size_t samples = 1000;
    const std::scoped_lock lock(mutex_);
    const std::size_t stride = (viable_.size() - next_) / samples + 1;
    std::size_t left = 0;
    for (std::size_t index = next_; index < viable_.size(); index += stride)
      left += leaders_.rule_out(at_best(viable_[index])) ? 0 : stride;
    return static_cast<double>(tried_) / static_cast<double>(tried_ + left + 1);
  }

  [[nodiscard]] Winner winner(const Leaders::Entry& entry) const {
    return {candidates_.choices(entry.candidate), entry.cost, results_.at(entry)};
  }

  const Candidates& candidates_;
  std::vector<Viable> viable_;
  std::size_t keep_;
  const Registry& registry_;
  WorkloadCache jobs_;

  std::mutex mutex_;  // guards all that follows
  Leaders leaders_;
  std::map<Leaders::Entry, Result> results_;
  std::vector<Run> runs_;
  std::size_t next_ = 0;
  std::size_t tried_ = 0;
  std::pair<std::size_t, std::string> first_error_{max_candidates, ""};
  std::optional<Bytes> least_memory_;
};

}  // namespace

SearchResult search(Value document, int threads, const Progress& progress, const Registry& registry) {
  const Value* section = document.find("search");
  const SearchSettings settings = SearchSettings::read(section != nullptr ? *section : Value());
  document.erase("search");
  document.erase("sweep");

  const Progress not_yet = [&](double /*done*/) { return !progress || progress(0); };
  SearchResult result;
  Candidates candidates(document, settings, registry, threads, not_yet);
  Race race(candidates, candidates.screen(result, threads, not_yet), static_cast<std::size_t>(settings.keep), registry);
  race.run(threads, progress);
  race.report(result);

  if (result.invalid == result.candidates()) {
    const std::string cause = race.first_error().empty() ? candidates.first_error() : race.first_error();
    throw InputError(result.invalid == 1 ? cause : "no candidate of the search is valid. The first: " + cause);
  }
  if (!result.best.empty()) return result;
  std::optional<Bytes> least = candidates.least_memory();
  if (race.least_memory() && (!least || race.least_memory() < least)) least = race.least_memory();
  if (least) {
    result.warnings.push_back(
        {"nothing_fits", fmt::format("No candidate fits in memory: the smallest needs {} or more on a device. Add "
                                     "accelerators, or leave more layout keys open.",
                                     rounded(*least))});
  } else {
    result.warnings.push_back({"over_budget", "No valid candidate is within search.max_cost and search.max_watts."});
  }
  return result;
}

}  // namespace orrery::study
