#include "study/sharding/cuts.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace orrery::study::sharding {
namespace {

constexpr int narrowest_block = 4;  // columns
constexpr double largest_cache = 0.5;

// Rounded down to three digits, so that a saved plan is easy to read.
double tidy(double share) {
  if (share < 1e-9) return 0;
  const double scale = std::pow(10, 2 - std::floor(std::log10(share)));
  return std::floor(share * scale) / scale;
}

}  // namespace

bool allows(const Model& model, Kind kind) {
  if (model.settings.sharding.kind) return kind == model.settings.sharding.kind;
  return model.settings.software.has(kind) && (!is_on_hosts(kind) || model.layout.has_whole_hosts());
}

bool can_shard(const Model& model) {
  for (std::size_t i = 0; i < kind_names.size(); ++i) {
    const auto kind = static_cast<Kind>(i);
    if (allows(model, kind) && (!is_on_hosts(kind) || model.layout.has_whole_hosts())) return true;
  }
  return false;
}

std::vector<Cut> cuts_of(const Model& model, Index table, const Cut& base) {
  std::vector<Cut> cuts;
  const auto add = [&](Kind kind, int places) {
    Cut& cut = cuts.emplace_back(base);
    cut.kind = kind;
    cut.places = places;
  };
  const auto add_range = [&](Kind kind, int least, int most) {
    if (!allows(model, kind)) return;
    for (int places = least; places < most; places += std::max(1, static_cast<int>(std::bit_floor(Index(places))) / 2))
      add(kind, places);
    add(kind, most);
  };
  const Layout& layout = model.layout;
  const bool is_chosen = model.settings.sharding.kind.has_value();
  const int blocks = std::max(1, model.tables[table].dim / narrowest_block);
  add_range(Kind::table_wise, 1, 1);
  add_range(Kind::column_wise, 2, std::min(blocks, layout.size()));
  if (allows(model, Kind::row_wise)) add(Kind::row_wise, 0);
  if (!is_chosen && layout.size() > 1) add_range(Kind::row_wise, 2, layout.size());
  if (!is_chosen && layout.ranks_per_host() == 1 && !cuts.empty()) return cuts;
  add_range(Kind::table_row_wise, 1, is_chosen ? 1 : layout.hosts());
  add_range(Kind::grid, 2, std::min(blocks, layout.hosts()));
  return cuts;
}

std::vector<Storage> outer_tiers(const Settings& settings, const MemoryTiers& tiers) {
  std::vector<Storage> outer;
  if (!settings.software.offload && settings.sharding.storage[hbm]) return outer;
  for (const Storage tier : {host, pool, ssd}) {
    if (tiers.has(tier) && settings.sharding.storage[tier]) outer.push_back(tier);
  }
  return outer;
}

std::int64_t given_hot_rows(const Model& model, Index table) {
  return std::min(model.settings.sharding.hot_rows.value_or(0), model.tables[table].rows - 1);
}

std::vector<Cut> assign_storage(const Model& model, const MemoryTiers& tiers, Spill spill) {
  const Sharding& sharding = model.settings.sharding;
  const std::vector<Storage> outer = outer_tiers(model.settings, tiers);
  const double ranks = model.layout.size();
  const double room = std::max(0.0, spill.fill * room_for_tables(model, tiers, 0));
  std::vector<Cut> cuts(model.tables.size());
  std::vector<double> smallest_shard(cuts.size());
  double available = room * ranks;
  double needed = 0;
  for (Index table = 0; table < cuts.size(); ++table) {
    cuts[table].hot_rows = given_hot_rows(model, table);
    int shards = 1;
    for (const Cut& cut : cuts_of(model, table, {})) shards = std::max(shards, model.shards(cut));
    smallest_shard[table] = model.table_bytes(table) / shards;
    needed += model.table_bytes(table);
    Load whole = model.shard(table, {});
    whole.arrived = ranks * model.arrivals(whole);
    available -= model.buffer_bytes(whole) + ranks * model.hbm_bytes(model.replicated(table, cuts[table].hot_rows));
  }
  if (outer.empty()) return cuts;

  std::vector<Index> coldest_first(cuts.size());
  std::iota(coldest_first.begin(), coldest_first.end(), 0);
  std::ranges::stable_sort(coldest_first, {}, [&](Index index) {
    const Table& table = model.tables[index];
    return std::pair(smallest_shard[index] <= room, table.ids_per_sample() / static_cast<double>(table.rows));
  });
  ByStorage<double> left{};
  for (const Storage tier : outer) left[tier] = std::sqrt(spill.fill) * tiers.share(tier, model.layout) * ranks;
  double outer_left = std::accumulate(left.begin(), left.end(), 0.0);
  const double cache = std::clamp(spill.cache_share * available / needed, 0.0, largest_cache);
  std::vector<Index> moved;
  for (const Index table : coldest_first) {
    const double bytes = model.table_bytes(table);
    const bool may_stay = needed <= available && smallest_shard[table] <= room;
    if (sharding.storage[hbm] && (may_stay || bytes > outer_left)) continue;
    cuts[table].cache =
        sharding.cache.value_or(tidy(std::min(cache, spill.cache_share * room / smallest_shard[table])));
    needed -= bytes * (1 - cuts[table].cache);
    outer_left -= bytes;
    moved.push_back(table);
  }
  std::ranges::reverse(moved);
  for (const Index table : moved) {
    const double bytes = model.table_bytes(table);
    const auto tier = std::ranges::find_if(outer, [&](Storage one) { return bytes <= left[one]; });
    cuts[table].storage = tier == outer.end() ? outer.back() : *tier;
    left[cuts[table].storage] -= bytes;
  }
  return cuts;
}

}  // namespace orrery::study::sharding
