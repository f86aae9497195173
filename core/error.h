#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace orrery {

// The user's files or flags are at fault. The message says where, what, and what to do.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A fault in one scenario key, found after the scenario was read. The message continues a sentence that starts with
// the key; whoever holds the scenario puts the file and line in front.
class SettingError : public InputError {
 public:
  SettingError(std::string key, const std::string& rest);
  [[nodiscard]] const std::string& key() const { return key_; }

 private:
  std::string key_;
};

// The workload cannot finish. The message says who waits for whom.
class DeadlockError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A progress hook asked for the run to end.
class Stopped : public std::runtime_error {
 public:
  Stopped() : std::runtime_error("stopped") {}
};

struct Warning {
  std::string code;
  std::string message;
};

// Keeps the first warning of each code, so that a thousand ranks with one trait give one line.
class Warnings {
 public:
  void add(std::string code, std::string message);
  void add(const Warnings& others);
  [[nodiscard]] const std::vector<Warning>& list() const { return list_; }

 private:
  std::vector<Warning> list_;
};

}  // namespace orrery
