#include "scenario/search_settings.h"

namespace orrery::scenario {

void declare(Fields& fields, SearchSettings& settings) {
  Value vary;
  fields.optional("vary", vary, "The space to search, written as a `sweep` section is.");
  settings.vary = Space(vary, "search.vary");
  std::optional<bool> layouts;
  fields.optional("layouts", layouts,
                  "Also vary each layout key that the scenario leaves open. It is true if there is no `vary`.");
  settings.layouts = layouts.value_or(vary.is_null());
  fields.optional("keep", settings.keep, "How many of the fastest to give. Fewer makes the search shorter.",
                  {1, 10'000});
  fields.optional("max_cost", settings.max_cost, "Rules out clusters whose `costs` come to more.", positive);
  fields.optional("max_watts", settings.max_watts, "Rules out clusters that draw more.", positive);
}

SearchSettings SearchSettings::read(const Value& section) {
  SearchSettings settings;
  Fields::read(
      section, [&](Fields& fields) { declare(fields, settings); }, "search");
  return settings;
}

}  // namespace orrery::scenario
