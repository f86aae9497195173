#include "study/sharding/partitioner.h"

#include <algorithm>
#include <numeric>

namespace orrery::study::sharding {
namespace {

// With more tables × places than this, each table looks at only a window of the places, which moves on.
constexpr std::size_t most_comparisons = 1 << 23;
constexpr std::size_t narrowest_window = 256;

// A rank, or a host with the figures of each of its ranks.
struct Bin {
  double cost = 0;
  double wire = 0;
  double bytes = 0;
  int place = 0;
  Index host = 0;
};

class Partitioner {
 public:
  Partitioner(const Model& model, const std::vector<ShardingOption>& options, const PartitionRules& rules, Plan& plan)
      : options_(options),
        rules_(rules),
        plan_(plan),
        window_(std::max(narrowest_window, most_comparisons / options.size())),
        order_(options.size()) {
    double seconds = 0;
    for (const ShardingOption& option : options) seconds += (option.cost + option.wire) * model.shards(option.cut);
    seconds_per_byte_ = rules.memory_weight * seconds / model.layout.size() / std::max(rules.room, 1.0);
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater{}, [&](Index table) {
      const ShardingOption& option = options[table];
      const double bytes = option.hbm_bytes + option.outer_bytes;
      return rules.largest_first ? bytes : std::max(option.cost + option.wire, bytes * seconds_per_byte_);
    });
  }

  // Places the options that go on hosts, or those that go on ranks. A bin stands for `ranks` ranks, and `outer` holds
  // what each host has left of the tiers beyond HBM.
  void fill(std::vector<Bin>& bins, bool on_hosts, int ranks, std::vector<ByStorage<double>>& outer) {
    next_ = 0;
    for (const Index table : order_) {
      const ShardingOption& option = options_[table];
      if (option.cut.places == 0 || is_on_hosts(option.cut.kind) != on_hosts) continue;
      const Storage tier = option.cut.storage;
      const double outer_bytes = tier == pool ? 0 : option.outer_bytes * ranks;
      std::vector<int>& places = plan_.tables[table].places;
      for (int shard = 0; shard < option.cut.places; ++shard) {
        // A shard may have taken the DRAM that the next was to have.
        if (shard == 0 || (outer_bytes > 0 && outer_bytes > outer[bins[best_.back().bin].host][tier]))
          rank_bins(bins, option, outer, outer_bytes, places);
        Bin& bin = bins[best_.back().bin];
        best_.pop_back();
        bin.cost += option.cost;
        bin.wire += option.wire;
        bin.bytes += option.hbm_bytes;
        outer[bin.host][tier] -= outer_bytes;
        places.insert(std::ranges::upper_bound(places, bin.place), bin.place);
      }
    }
  }

 private:
  struct Candidate {
    double overflow;
    double score;
    Index bin;

    auto operator<=>(const Candidate&) const = default;
  };

  // Leaves the best bins for the option's remaining shards in `best_`, the very best last.
  void rank_bins(const std::vector<Bin>& bins, const ShardingOption& option,
                 const std::vector<ByStorage<double>>& outer, double outer_bytes, const std::vector<int>& taken) {
    const std::size_t wanted = static_cast<std::size_t>(option.cut.places) - taken.size();
    const double memory = option.hbm_bytes * seconds_per_byte_ * seconds_per_byte_;
    const double most_bytes = rules_.room - option.hbm_bytes;
    best_.clear();  // a heap, with the worst on top
    for (std::size_t seen = 0; seen < bins.size(); ++seen) {
      if (seen >= window_ * wanted && best_.front().overflow == 0) break;
      const Index index = next_;
      next_ = index + 1 == bins.size() ? 0 : index + 1;
      const Bin& bin = bins[index];
      Candidate candidate{std::max(0.0, bin.bytes - most_bytes),
                          bin.cost * option.cost + bin.wire * option.wire + bin.bytes * memory, index};
      if (outer_bytes > 0) candidate.overflow += std::max(0.0, outer_bytes - outer[bin.host][option.cut.storage]);
      const bool is_full = best_.size() == wanted;
      if ((is_full && !(candidate < best_.front())) || std::ranges::binary_search(taken, bin.place)) continue;
      if (is_full) {
        std::ranges::pop_heap(best_);
        best_.pop_back();
      }
      best_.push_back(candidate);
      std::ranges::push_heap(best_);
    }
    std::ranges::sort(best_, std::greater{});
  }

  const std::vector<ShardingOption>& options_;
  const PartitionRules& rules_;
  Plan& plan_;
  std::size_t window_;
  std::vector<Index> order_;
  double seconds_per_byte_ = 0;
  Index next_ = 0;
  std::vector<Candidate> best_;
};

}  // namespace

Plan partition(const Model& model, const MemoryTiers& tiers, const std::vector<ShardingOption>& options,
               const PartitionRules& rules) {
  const Layout& layout = model.layout;
  const int per_host = layout.ranks_per_host();
  Plan plan{layout, std::vector<Plan::Entry>(options.size())};
  double everywhere = model.buffer_bytes({.arrived = model.arrivals(model.unsharded(0))});
  ByStorage<double> left{0, tiers.share(host, layout) * per_host, 0, tiers.share(ssd, layout) * per_host};
  for (Index table = 0; table < options.size(); ++table) {
    const ShardingOption& option = options[table];
    plan.tables[table].cut = option.cut;
    everywhere += option.arriving_bytes + model.hbm_bytes(model.replicated(table, option.cut.hot_rows));
    if (option.cut.places > 0) continue;
    everywhere += option.hbm_bytes;
    left[option.cut.storage] -= option.outer_bytes * per_host;
  }

  Partitioner partitioner(model, options, rules, plan);
  std::vector<Bin> hosts;
  for (int place = 0; place * per_host < layout.size(); ++place)
    hosts.push_back({.bytes = everywhere, .place = place, .host = static_cast<Index>(place)});
  std::vector<ByStorage<double>> outer(hosts.size(), left);
  hosts.front().bytes += rules.first_rank_bytes;
  partitioner.fill(hosts, true, per_host, outer);
  hosts.front().bytes -= rules.first_rank_bytes;

  // Among equals, the first rank of every host comes before any host's second.
  std::vector<Bin> ranks;
  for (int local = 0; local < per_host; ++local) {
    for (Bin bin : hosts) {
      bin.place = bin.place * per_host + local;
      if (bin.place < layout.size()) ranks.push_back(bin);
    }
  }
  ranks.front().cost += rules.first_rank_cost;
  ranks.front().wire += rules.first_rank_wire;
  ranks.front().bytes += rules.first_rank_bytes;
  partitioner.fill(ranks, false, 1, outer);
  return plan;
}

}  // namespace orrery::study::sharding
