#pragma once

// The values that one key takes: a list, a range, or random draws.

#include <cstdint>
#include <string>
#include <vector>

#include "core/settings.h"

namespace orrery::scenario {

inline constexpr int max_points = 1'000'000;

// Throws an InputError that gives the place of the entry at `path`.
[[noreturn]] void fail(const Value& value, const std::string& path, const std::string& rest);

// Whether a map is a range, and not a section that holds more keys.
bool is_range(const Value& entry);

// A list's items, a range's values, or a single value. `path` names the entry in messages.
std::vector<Value> listed_values(const Value& entry, const std::string& path);
// Draws from a list, or from between `from` and `to`. The first draws do not depend on `count`.
std::vector<Value> drawn_values(const Value& entry, const std::string& path, int count, std::uint64_t seed);
// The amounts total × 1/parts, 2/parts, ... up to the total, in its unit.
std::vector<Value> shares_of(const Value& total, const std::string& path, int parts);

// For the reference.
void catalogue_range(Fields& fields);
void catalogue_interval(Fields& fields);

}  // namespace orrery::scenario
