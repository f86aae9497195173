#include "api/commands.h"
#include "cli/command.h"
#include "cli/terminal.h"

namespace orrery::cli {

Command presets_command() {
  const auto name = std::make_shared<std::string>();
  const Option option{"name", name.get(), "A preset, or the start of a name"};
  return {"presets", "List the presets, or show one", {option}, [name] { print(api::presets(*name)); }};
}

Command keys_command() {
  return {"keys", "List every scenario key", {}, [] { print(api::keys()); }};
}

}  // namespace orrery::cli
