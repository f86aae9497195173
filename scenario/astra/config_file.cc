#include "scenario/astra/config_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace orrery::scenario::astra {

ConfigFile::ConfigFile(std::string path, Value document) : path_(std::move(path)), document_(std::move(document)) {
  if (!document_.is_map())
    throw InputError(fmt::format("{}: must hold keys and values, but is {}.", path_, document_.describe()));
}

std::size_t ConfigFile::one_of(const std::string& key, const std::string& word,
                               const std::vector<std::string>& names) const {
  const auto match = std::ranges::find(names, lower_case(trimmed(word)), lower_case);
  if (match == names.end()) fail(key, fmt::format("names {}, which is not {}.", in_quotes(word), alternatives(names)));
  return static_cast<std::size_t>(match - names.begin());
}

std::size_t ConfigFile::choice(const std::string& key, const std::vector<std::string>& names, std::size_t fallback) {
  const std::optional<std::string> word = get<std::string>(key);
  return word ? one_of(key, *word, names) : fallback;
}

void ConfigFile::fail(const std::string& key, const std::string& rest) const {
  const Value* value = document_.find(key);
  throw InputError(fmt::format("{}{} {}", value != nullptr ? value->place().prefix() : path_ + ": ", key, rest));
}

void ConfigFile::warn_of_other_keys(const std::string& code, Warnings& warnings) const {
  std::string others;
  for (const std::string& key : document_.keys()) {
    if (std::ranges::find(asked_, key) == asked_.end()) others += (others.empty() ? "" : ", ") + in_quotes(key);
  }
  if (!others.empty()) warnings.add(code, fmt::format("{}: not modelled, and so ignored: {}.", path_, others));
}

}  // namespace orrery::scenario::astra
