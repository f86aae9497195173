#include "scenario/presets.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/text.h"

namespace orrery::scenario {

std::span<const Preset> presets() {
  static constexpr std::array all{
#include "scenario/presets.inc"
  };
  return all;
}

const Preset* find_preset(std::string_view name) {
  const auto match = std::ranges::find(presets(), name, &Preset::name);
  return match == presets().end() ? nullptr : &*match;
}

std::string nearest_preset(std::string_view name) {
  std::vector<std::string> names;
  for (const Preset& preset : presets()) names.emplace_back(preset.name);
  return nearest(name, names);
}

}  // namespace orrery::scenario
