#pragma once

#include <optional>
#include <string_view>

#include "core/value.h"

namespace orrery {

// Programs write large scenarios as JSON, which is also YAML, and which the JSON parser reads many times faster. This
// gives what `parse_yaml` would, lines included, or nothing if the text is not a sound JSON object.
std::optional<Value> parse_json_as_yaml(std::string_view text, const Source& source);

}  // namespace orrery
