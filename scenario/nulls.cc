#include "scenario/nulls.h"

#include <algorithm>

#include "scenario/scenario.h"

namespace orrery::scenario {
namespace {

// `path` is as the reference spells it: "network.tiers[]".
void drop_nulls_under(Value& value, const std::string& path) {
  if (path == "workload.jobs") return;  // there, nulls have yet to meet each job's includes
  for (std::size_t left = value.items().size(); left > 0; --left) {
    const std::size_t i = left - 1;
    Value& item = value.items()[i];
    if (!holds_null(item)) continue;
    const std::string inner = value.is_list() ? path + "[]" : path + (path.empty() ? "" : ".") + value.keys()[i];
    drop_nulls_under(item, inner);
    if (!item.is_null() || !value.is_map()) continue;
    static const std::vector<KeyEntry> known = scenario_keys();
    if (std::ranges::count(known, inner, &KeyEntry::path) > 0) value.erase(std::string(value.keys()[i]));
  }
}

}  // namespace

bool holds_null(const Value& value) { return value.is_null() || std::ranges::any_of(value.items(), holds_null); }

void drop_known_nulls(Value& document) { drop_nulls_under(document, ""); }

}  // namespace orrery::scenario
