#include "core/error.h"

namespace orrery {

SettingError::SettingError(std::string key, const std::string& rest)
    : InputError(key + " " + rest), key_(std::move(key)) {}

void Warnings::add(std::string code, std::string message) {
  for (const Warning& known : list_) {
    if (known.code == code) return;
  }
  list_.push_back({std::move(code), std::move(message)});
}

void Warnings::add(const Warnings& others) {
  for (const Warning& warning : others.list_) add(warning.code, warning.message);
}

}  // namespace orrery
