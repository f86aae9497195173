#include "scenario/preset_replacement.h"

#include <algorithm>
#include <vector>

namespace orrery::scenario {
namespace {

using Folders = std::vector<std::string_view>;

std::string_view folder_of(std::string_view preset) { return preset.substr(0, preset.find('/')); }

bool is_from(const Value& value, const Folders& folders) {
  const std::shared_ptr<const Source>& source = value.place().source;
  return source && find_preset(source->name) != nullptr && std::ranges::count(folders, folder_of(source->name)) > 0;
}

// Returns whether nothing of the value is left.
bool strip(Value& value, const Folders& folders) {
  if (value.items().empty()) return is_from(value, folders);
  if (value.is_map()) {
    for (const std::string& key : std::vector(value.keys())) {
      if (strip(*value.find(key), folders)) value.erase(key);
    }
    return value.keys().empty();
  }
  // Entries before one that stays keep their names, so that the newcomer's entries merge in the same order.
  std::size_t kept = 0;
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    Value& item = value.items()[i];
    const Value name = item.is_map() && item.find("name") != nullptr ? *item.find("name") : Value();
    if (!strip(item, folders)) kept = i + 1;
    if (!name.is_null()) item.set("name", name);
  }
  value.items().resize(kept);
  return kept == 0;
}

bool holds_any(const Value& value, const Folders& folders) {
  return is_from(value, folders) ||
         std::ranges::any_of(value.items(), [&](const Value& item) { return holds_any(item, folders); });
}

}  // namespace

void remove_presets_replaced_by(Value& document, const Preset& newcomer) {
  Folders folders{folder_of(newcomer.name)};
  if (!holds_any(document, folders)) return;
  if (folders.front() == "clusters") folders.insert(folders.end(), {"devices", "nccl"});
  strip(document, folders);
}

}  // namespace orrery::scenario
