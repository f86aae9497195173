#include <fmt/core.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "report/key_reference.h"
#include "scenario/presets.h"
#include "scenario/scenario.h"

namespace orrery::cli {
namespace {

void show_presets(const std::string& name) {
  if (const scenario::Preset* preset = scenario::find_preset(name)) return print(preset->text);
  std::string list;
  for (const scenario::Preset& preset : scenario::presets()) {
    if (preset.name.starts_with(name)) list += fmt::format("{:<28}{}\n", preset.name, preset.summary());
  }
  if (list.empty())
    throw InputError(
        fmt::format("there is no preset {}. Did you mean {}?", in_quotes(name), scenario::nearest_preset(name)));
  print(list);
}

}  // namespace

Command presets_command() {
  const auto name = std::make_shared<std::string>();
  return {
      "presets", "List the presets, or show one", {{"name", name.get(), "A preset, or the start of a name"}}, [name] {
        show_presets(*name);
      }};
}

Command keys_command() {
  return {"keys", "List every scenario key", {}, [] { print(report::key_reference(scenario::scenario_keys())); }};
}

}  // namespace orrery::cli
