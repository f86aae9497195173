#include "study/sharding/placer.h"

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

class Placer {
 public:
  Placer(const Model& model, const std::vector<Piece>& pieces, const PlacerRules& rules, Plan& plan)
      : pieces_(pieces),
        rules_(rules),
        plan_(plan),
        window_(std::max(narrowest_window, most_comparisons / pieces.size())),
        order_(pieces.size()) {
    double seconds = 0;
    for (const Piece& piece : pieces) seconds += (piece.cost + piece.wire) * model.shards(piece.cut);
    seconds_per_byte_ = rules.memory_weight * seconds / model.layout.size() / std::max(rules.room, 1.0);
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater{}, [&](Index table) {
      const Piece& piece = pieces[table];
      const double bytes = piece.hbm_bytes + piece.outer_bytes;
      return rules.largest_first ? bytes : std::max(piece.cost + piece.wire, bytes * seconds_per_byte_);
    });
  }

  // Places the pieces that go on hosts, or those that go on ranks. A bin stands for `ranks` ranks, and `outer` holds
  // what each host has left of the tiers beyond HBM.
  void fill(std::vector<Bin>& bins, bool on_hosts, int ranks, std::vector<ByStorage<double>>& outer) {
    next_ = 0;
    for (const Index table : order_) {
      const Piece& piece = pieces_[table];
      if (piece.cut.places == 0 || is_on_hosts(piece.cut.kind) != on_hosts) continue;
      const Storage tier = piece.cut.storage;
      const double outer_bytes = tier == pool ? 0 : piece.outer_bytes * ranks;
      std::vector<int>& places = plan_.tables[table].places;
      for (int shard = 0; shard < piece.cut.places; ++shard) {
        // A shard may have taken the DRAM that the next was to have.
        if (shard == 0 || (outer_bytes > 0 && outer_bytes > outer[bins[best_.back().bin].host][tier]))
          rank_bins(bins, piece, outer, outer_bytes, places);
        Bin& bin = bins[best_.back().bin];
        best_.pop_back();
        bin.cost += piece.cost;
        bin.wire += piece.wire;
        bin.bytes += piece.hbm_bytes;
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

  // Leaves the best bins for the piece's remaining shards in `best_`, the very best last.
  void rank_bins(const std::vector<Bin>& bins, const Piece& piece, const std::vector<ByStorage<double>>& outer,
                 double outer_bytes, const std::vector<int>& taken) {
    const std::size_t wanted = static_cast<std::size_t>(piece.cut.places) - taken.size();
    const double memory = piece.hbm_bytes * seconds_per_byte_ * seconds_per_byte_;
    const double most_bytes = rules_.room - piece.hbm_bytes;
    best_.clear();  // a heap, with the worst on top
    for (std::size_t seen = 0; seen < bins.size(); ++seen) {
      if (seen >= window_ * wanted && best_.front().overflow == 0) break;
      const Index index = next_;
      if (++next_ == bins.size()) next_ = 0;
      const Bin& bin = bins[index];
      Candidate candidate{std::max(0.0, bin.bytes - most_bytes),
                          bin.cost * piece.cost + bin.wire * piece.wire + bin.bytes * memory, index};
      if (outer_bytes > 0) candidate.overflow += std::max(0.0, outer_bytes - outer[bin.host][piece.cut.storage]);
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

  const std::vector<Piece>& pieces_;
  const PlacerRules& rules_;
  Plan& plan_;
  std::size_t window_;
  std::vector<Index> order_;
  double seconds_per_byte_ = 0;
  Index next_ = 0;
  std::vector<Candidate> best_;
};

}  // namespace

Plan place(const Model& model, const Tiers& tiers, const std::vector<Piece>& pieces, const PlacerRules& rules) {
  const Layout& layout = model.layout;
  const int per_host = layout.ranks_per_host();
  Plan plan{layout, std::vector<Plan::Entry>(pieces.size())};
  double everywhere = model.buffer_bytes({.arrived = model.arrivals(model.unsharded(0))});
  ByStorage<double> left{0, tiers.share(host, layout) * per_host, 0, tiers.share(ssd, layout) * per_host};
  for (Index table = 0; table < pieces.size(); ++table) {
    const Piece& piece = pieces[table];
    plan.tables[table].cut = piece.cut;
    everywhere += piece.arriving_bytes + model.hbm_bytes(model.replicated(table, piece.cut.hot_rows));
    if (piece.cut.places > 0) continue;
    everywhere += piece.hbm_bytes;
    left[piece.cut.storage] -= piece.outer_bytes * per_host;
  }

  Placer placer(model, pieces, rules, plan);
  std::vector<Bin> hosts;
  for (int place = 0; place * per_host < layout.size(); ++place)
    hosts.push_back({.bytes = everywhere, .place = place, .host = static_cast<Index>(place)});
  std::vector<ByStorage<double>> outer(hosts.size(), left);
  hosts.front().bytes += rules.first_rank_bytes;
  placer.fill(hosts, true, per_host, outer);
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
  placer.fill(ranks, false, 1, outer);
  return plan;
}

}  // namespace orrery::study::sharding
