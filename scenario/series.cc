#include "scenario/series.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/error.h"
#include "core/hash.h"
#include "core/text.h"

namespace orrery::scenario {
namespace {

// The unit that a value was written in. Others of its kind are measured in it, and results are spelled in it.
class Unit {
 public:
  Unit(const Value& model, const std::string& path) : place_(model.place()) {
    const std::string_view text = trimmed(model.text());
    if (parse_number(text)) return;
    double number = 0;
    name_ = trimmed(text.substr(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data()));
    for (const Parse parse : parsers) {
      try {
        parse(text);
        size_ = parse("1" + name_);
        parse_ = parse;
        return;
      } catch (const InputError&) {
        continue;  // it is a quantity of another kind
      }
    }
    fail(model, path, fmt::format("is {}, but must be a number, or a quantity such as 400Gb/s.", model.describe()));
  }

  [[nodiscard]] double measure(const Value& value, const std::string& path) const {
    try {
      double number = 0;
      if (parse_ != nullptr) return parse_(value.text()) / size_;
      decode(value, {-std::numeric_limits<double>::infinity()}, number);
      return number;
    } catch (const InputError& error) {
      fail(value, path, fmt::format("is {}, {}", value.describe(), error.what()));
    }
  }

  [[nodiscard]] Value spell(double amount, int digits = 14) const {
    const bool is_whole = amount == std::round(amount) && std::abs(amount) < 0x1p63;
    Value value = Value::plain(
        (is_whole ? std::to_string(std::llround(amount)) : fmt::format("{:.{}g}", amount, digits)) + name_);
    value.set_place(place_);
    return value;
  }

 private:
  using Parse = double (*)(std::string_view);
  static constexpr std::array<Parse, 4> parsers{
      [](std::string_view text) { return static_cast<double>(parse_time(text).ps); },
      [](std::string_view text) { return parse_bytes(text).real(); },
      [](std::string_view text) { return parse_bandwidth(text).bytes_per_second; },
      [](std::string_view text) { return parse_flop_rate(text).per_second; }};

  Place place_;
  std::string name_;
  Parse parse_ = nullptr;  // null for plain numbers
  double size_ = 1;
};

struct RangeKeys {
  Value from;
  Value to;
  Value step;
  std::optional<double> factor;
  std::optional<int> count;
  bool logarithmic = false;
};

void declare_ends(Fields& fields, RangeKeys& range) {
  fields.required("from", range.from, "The range's least value: a number, or a quantity with its unit.");
  fields.required("to", range.to, "The range's greatest value.");
}

void declare_range(Fields& fields, RangeKeys& range) {
  declare_ends(fields, range);
  fields.optional("step", range.step,
                  "What is added from one value to the next. Give this, `factor` or `count`; plain numbers step by 1.");
  fields.optional("factor", range.factor, "Each value is this many times the last.", {1.000001});
  fields.optional("count", range.count, "How many evenly spaced values the range has.", {2, max_points});
}

void declare_interval(Fields& fields, RangeKeys& range) {
  declare_ends(fields, range);
  fields.optional("log", range.logarithmic, "Whether values are drawn evenly in their logarithm.");
}

std::pair<double, double> ends_of(const RangeKeys& range, const Unit& unit, const std::string& path) {
  const double from = unit.measure(range.from, path + ".from");
  const double to = unit.measure(range.to, path + ".to");
  if (to < from) fail(range.to, path + ".to", "is less than `from`. Swap them.");
  if ((range.factor || range.logarithmic) && from <= 0)
    fail(range.from, path + ".from", "must be more than 0 for values that grow by a ratio.");
  return {from, to};
}

std::vector<Value> range_values(const Value& entry, const std::string& path) {
  RangeKeys range;
  Fields::read(
      entry, [&](Fields& fields) { declare_range(fields, range); }, path);
  const int spacings = int{!range.step.is_null()} + int{range.factor.has_value()} + int{range.count.has_value()};
  if (spacings > 1 || (spacings == 0 && !parse_number(range.from.text())))
    fail(entry, path, "needs one of step, factor and count.");
  const Unit unit(range.from, path + ".from");
  const auto [from, to] = ends_of(range, unit, path);
  double step = range.count ? (to - from) / (*range.count - 1) : 1;
  if (!range.step.is_null()) step = unit.measure(range.step, path + ".step");
  if (step <= 0 && !range.count) fail(range.step, path + ".step", "must be more than 0.");

  constexpr double rounding = 1e-9;  // so that an end which the steps reach is kept
  const double steps = range.factor ? std::log(to / from) / std::log(*range.factor) : (to - from) / step;
  const double count = range.count ? *range.count : std::floor(steps + rounding) + 1;
  if (count > max_points) fail(entry, path, fmt::format("passes the limit of {}.", counted(max_points, "point")));
  std::vector<Value> values;
  for (int i = 0; i < count; ++i)
    values.push_back(unit.spell(range.factor ? from * std::pow(*range.factor, i) : from + i * step));
  return values;
}

bool is_written_whole(const Value& value) {
  return parse_integer(value.text()) && value.text().find('.') == std::string::npos;
}

}  // namespace

void fail(const Value& value, const std::string& path, const std::string& rest) {
  throw InputError(fmt::format("{}{} {}", value.place().prefix(), path, rest));
}

bool is_range(const Value& entry) {
  return entry.is_map() && (entry.find("from") != nullptr || entry.find("to") != nullptr);
}

std::vector<Value> listed_values(const Value& entry, const std::string& path) {
  if (is_range(entry)) return range_values(entry, path);
  if (entry.is_list() ? entry.items().empty() : entry.is_null())
    fail(entry, path, "has no values. List them, as in [1, 2, 4].");
  if (entry.kind() == Value::Kind::plain && entry.text().find(',') != std::string::npos)
    fail(entry, path, fmt::format("is {}. Put a list in square brackets.", entry.describe()));
  return entry.is_list() ? entry.items() : std::vector{entry};
}

std::vector<Value> drawn_values(const Value& entry, const std::string& path, int count, std::uint64_t seed) {
  std::vector<Value> values;
  const auto draw = [&] { return unit_interval(hash_of(seed, values.size())); };
  if (!is_range(entry)) {
    const std::vector<Value> listed = listed_values(entry, path);
    while (std::ssize(values) < count)
      values.push_back(listed[static_cast<std::size_t>(draw() * static_cast<double>(listed.size()))]);
    return values;
  }
  RangeKeys range;
  Fields::read(
      entry, [&](Fields& fields) { declare_interval(fields, range); }, path);
  const Unit unit(range.from, path + ".from");
  const auto [from, last] = ends_of(range, unit, path);
  const bool whole = is_written_whole(range.from) && is_written_whole(range.to);
  const double to = whole ? last + 1 : last;
  while (std::ssize(values) < count) {
    const double amount = range.logarithmic ? from * std::pow(to / from, draw()) : from + (to - from) * draw();
    values.push_back(unit.spell(whole ? std::min(std::floor(amount), last) : amount, 6));
  }
  return values;
}

std::vector<Value> shares_of(const Value& total, const std::string& path, int parts) {
  const Unit unit(total, path);
  const double amount = unit.measure(total, path);
  std::vector<Value> values;
  for (int i = 1; i <= parts; ++i) values.push_back(unit.spell(amount * i / parts));
  return values;
}

void catalogue_range(Fields& fields) {
  RangeKeys range;
  declare_range(fields, range);
}

void catalogue_interval(Fields& fields) {
  RangeKeys range;
  declare_interval(fields, range);
}

}  // namespace orrery::scenario
