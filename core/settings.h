#pragma once

// The checked reader of settings. A section declares each key once, where it is used:
//
//   void declare(Fields& fields, Tier& tier) {
//     fields.required("bandwidth", tier.bandwidth, "Per direction.", positive);
//     fields.optional("latency", tier.latency, "Per link.");
//   }
//
// The same declarations read a scenario, refuse unknown keys, write the resolved scenario, and list the reference.

#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"
#include "core/value.h"

namespace orrery {

// A file's name, which a scenario gives relative to the file that holds it.
struct Path {
  std::string text;
};

// Bounds on a number, or on a quantity in bytes, picoseconds or per second.
struct Range {
  double least = 0;
  double most = std::numeric_limits<double>::infinity();
};
inline constexpr Range positive{std::numeric_limits<double>::min()};
inline constexpr Range fraction{0, 1};
inline constexpr Range positive_fraction{positive.least, 1};

// `decode` throws an InputError whose message continues "KEY is VALUE, ...".
void decode(const Value& value, Range range, bool& out);
void decode(const Value& value, Range range, int& out);
void decode(const Value& value, Range range, std::int64_t& out);
void decode(const Value& value, Range range, double& out);
void decode(const Value& value, Range range, std::string& out);
void decode(const Value& value, Range range, Path& out);
void decode(const Value& value, Range range, Time& out);
void decode(const Value& value, Range range, Bytes& out);
void decode(const Value& value, Range range, Bandwidth& out);
void decode(const Value& value, Range range, FlopRate& out);
void decode(const Value& value, Range range, Value& out);
[[noreturn]] void throw_for_item(const Value& item, const std::exception& error);

template <class T>
void decode(const Value& value, Range range, std::vector<T>& out) {
  out.clear();
  if (!value.is_list()) return decode(value, range, out.emplace_back());
  for (const Value& item : value.items()) {
    try {
      decode(item, range, out.emplace_back());
    } catch (const std::exception& error) {
      throw_for_item(item, error);
    }
  }
}
template <class T>
void decode(const Value& value, Range range, std::optional<T>& out) {
  decode(value, range, out.emplace());
}

// Null stands for "not set".
template <class T>
Value encode(const T& setting) {
  if constexpr (requires { exact(setting); }) {
    return exact(setting);
  } else {
    return setting;
  }
}
inline Value encode(const Path& path) { return path.text.empty() ? Value() : Value(path.text); }
template <class T>
Value encode(const std::vector<T>& settings) {
  Value list = Value::list();
  for (const T& setting : settings) list.push(encode(setting));
  return list;
}
template <class T>
Value encode(const std::optional<T>& setting) {
  return setting ? encode(*setting) : Value();
}

template <class T>
std::string type_name() {
  if constexpr (std::is_same_v<T, std::string>) return "text";
  if constexpr (std::is_same_v<T, bool>) return "true or false";
  if constexpr (std::is_integral_v<T>) return "integer";
  if constexpr (std::is_same_v<T, double>) return "number";
  if constexpr (std::is_same_v<T, Path>) return "path";
  if constexpr (std::is_same_v<T, Time>) return "time";
  if constexpr (std::is_same_v<T, Bytes>) return "size";
  if constexpr (std::is_same_v<T, Bandwidth>) return "bandwidth";
  if constexpr (std::is_same_v<T, FlopRate>) return "FLOP rate";
  if constexpr (requires(T optional) { optional.has_value(); }) return type_name<typename T::value_type>();
  if constexpr (requires(T list) { list.emplace_back(); }) return "list of " + type_name<typename T::value_type>();
  return "any";
}

// A row of the scenario reference.
struct KeyEntry {
  std::string path;
  std::string variant;  // the `kind` that it belongs to, if any
  std::string type;
  std::string fallback;  // "required", the default, or empty
  std::string help;
};

class Fields {
 public:
  using Declare = std::function<void(Fields&)>;
  struct Variant {
    std::string name;
    Declare declare;
  };

  // Reads `map` through `declare`, and returns it with every default filled in and every path absolute.
  static Value read(const Value& map, const Declare& declare, std::string path = "");
  // Lists every key that `declare` can read.
  static std::vector<KeyEntry> catalogue(const Declare& declare);

  // What `target` holds beforehand is the default. A single value is accepted where a list is expected.
  template <class T>
  void optional(std::string_view key, T& target, std::string_view help, Range range = {}) {
    field(key, &target, codec_for<T>, help, range, false);
  }
  template <class T>
  void required(std::string_view key, T& target, std::string_view help, Range range = {}) {
    field(key, &target, codec_for<T>, help, range, true);
  }

  // One of `names`. An empty default makes the key required.
  void word(std::string_view key, std::string& target, const std::vector<std::string>& names, std::string_view help);
  // The same for an enumeration whose values count from 0 in the order of `names`.
  template <class Enum>
  void choice(std::string_view key, Enum& target, const std::vector<std::string>& names, std::string_view help) {
    std::string name = names.at(static_cast<std::size_t>(target));
    word(key, name, names, help);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i] == name) target = static_cast<Enum>(i);
    }
  }

  // A map, which is declared even if it is absent. With a `shorthand`, a value that is not a map is that key's value.
  void section(std::string_view key, std::string_view help, const Declare& declare, std::string_view shorthand = {});
  // A map that is declared only if it is there.
  void section_if_given(std::string_view key, std::string_view help, const Declare& declare,
                        std::string_view shorthand = {});
  // A list of maps; `declare` is called once for each.
  void list(std::string_view key, std::string_view help, const Declare& declare);
  // The required key `kind`, which decides what else this map may hold.
  void kinds(std::string_view help, const std::vector<Variant>& variants);

  // A key that the caller has read and checked itself, starting from `given`.
  void accept(std::string_view key, Value resolved);

  // The value as given, for a key that may take several forms. Null while the catalogue is made.
  [[nodiscard]] const Value* given(std::string_view key) const;
  [[nodiscard]] bool cataloguing() const { return catalogue_ != nullptr; }
  // Throws an InputError that reads "FILE:LINE: KEY " + rest.
  [[noreturn]] void fail(std::string_view key, std::string_view rest) const;

 private:
  // How a setting of one type is read, written and named. Only this is compiled for each type.
  struct Codec {
    void (*read)(const Value& value, Range range, void* target);
    Value (*write)(const void* target);
    std::string (*type)();
  };
  template <class T>
  static constexpr Codec codec_for{
      [](const Value& value, Range range, void* target) { decode(value, range, *static_cast<T*>(target)); },
      [](const void* target) -> Value { return encode(*static_cast<const T*>(target)); }, &type_name<T>};

  Fields(const Value& map, std::string path);

  void field(std::string_view key, void* target, const Codec& codec, std::string_view help, Range range, bool needed);
  const Value* visit(std::string_view key, bool needed, std::string_view help);
  void resolve(std::string_view key, Value value);
  void record(std::string_view key, std::string type, const Value& fallback, std::string_view help);
  void record_inner(const std::string& path, const Declare& declare);
  void finish() const;
  [[nodiscard]] std::string path_to(std::string_view key) const;

  const Value& map_;
  std::string path_;
  std::vector<std::string> known_;
  std::string missing_;  // reported after unknown keys, since one of those is often its misspelling
  Value resolved_ = Value::map();
  std::vector<KeyEntry>* catalogue_ = nullptr;
  std::string variant_;
};

}  // namespace orrery
