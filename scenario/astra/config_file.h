#pragma once

#include <string>
#include <vector>

#include "core/error.h"
#include "core/settings.h"

namespace orrery::scenario::astra {

// One of ASTRA-sim's configuration files. Forks add keys of their own, so one that nothing asks for is a warning.
class ConfigFile {
 public:
  ConfigFile(std::string path, Value document);

  template <class T>
  std::optional<T> get(const std::string& key, Range range = {}) {
    asked_.push_back(key);
    const Value* value = document_.find(key);
    if (value == nullptr || value->is_null()) return std::nullopt;
    try {
      T setting{};
      decode(*value, range, setting);
      return setting;
    } catch (const InputError& error) {
      fail(key, "is " + value->describe() + ", " + error.what());
    }
  }
  template <class T>
  T need(const std::string& key, Range range = {}) {
    std::optional<T> setting = get<T>(key, range);
    if (!setting) fail(key, "is missing.");
    return *std::move(setting);
  }
  // The entry of `names` that `word` is, in any case.
  [[nodiscard]] std::size_t one_of(const std::string& key, const std::string& word,
                                   const std::vector<std::string>& names) const;
  // The same for a key's value, or `fallback` if the key is absent.
  std::size_t choice(const std::string& key, const std::vector<std::string>& names, std::size_t fallback);

  [[nodiscard]] bool has(const std::string& key) const { return document_.find(key) != nullptr; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[noreturn]] void fail(const std::string& key, const std::string& rest) const;
  void warn_of_other_keys(const std::string& code, Warnings& warnings) const;

 private:
  std::string path_;
  Value document_;
  std::vector<std::string> asked_;
};

}  // namespace orrery::scenario::astra
