#include "study/run/workload_cache.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/input/documents.h"
#include "study/run/run.h"

namespace orrery::study {
namespace {

constexpr std::size_t most_entries = 1024;

std::size_t bytes_held(const workload::Job& job) {
  std::size_t bytes = job.slot_groups.size() * sizeof(GroupId) + job.groups.size() * sizeof(workload::Group);
  for (const workload::Program& program : job.programs) {
    bytes += program.tasks.size() * sizeof(workload::Task) + program.ops.size() * sizeof(workload::Op) +
             (program.first_successor.size() + program.successor_list.size()) * sizeof(Index);
  }
  return bytes;
}

}  // namespace

struct WorkloadCache::Entry {
  std::string key;
  std::mutex reading;  // threads that want the same job wait for the first
  std::shared_ptr<const workload::Prepared> prepared;
  std::atomic<std::size_t> bytes = 0;
};

std::shared_ptr<WorkloadCache::Entry> WorkloadCache::entry_for(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find_if(entries_, [&](const auto& entry) { return entry->key == key; });
  if (known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
    return entries_.front();
  }
  std::size_t held = 0;
  entries_.erase(
      std::ranges::find_if(entries_,
                           [&](const auto& entry) { return std::cmp_greater(held += entry->bytes, budget_.count); }),
      entries_.end());
  if (entries_.size() == most_entries) entries_.pop_back();
  entries_.emplace_front(std::make_shared<Entry>())->key = key;
  return entries_.front();
}

std::shared_ptr<const workload::Prepared> WorkloadCache::prepared(const Scenario& scenario,
                                                                  const network::Network& network) {
  const auto make = [&] { return std::make_shared<const workload::Prepared>(prepare(scenario, network)); };
  if (!scenario.workload->is_worth_caching()) return make();
  const std::shared_ptr<Entry> entry = entry_for(
      to_json(Value::list({*scenario.resolved.find("workload"), scenario.accelerators, encode(network.tier_sizes)})));
  const std::scoped_lock lock(entry->reading);
  if (!entry->prepared) {
    entry->prepared = make();
    entry->bytes = bytes_held(entry->prepared->job);
  }
  return entry->prepared;
}

}  // namespace orrery::study
