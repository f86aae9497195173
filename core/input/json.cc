#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "core/error.h"
#include "core/input/documents.h"
#include "core/input/json_as_yaml.h"
#include "core/input/lines.h"
#include "core/text.h"

namespace orrery {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::int64_t most_json_values = 5'000'000;
constexpr std::size_t most_keys_to_search = 16;
constexpr std::size_t usual_keys = 4;

// A place in a text, which it shares with whoever wants to know how far the parser has read.
class Cursor {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  Cursor(const char* at, const char*& furthest) : at_(at), furthest_(&furthest) {}
  reference operator*() const { return *at_; }
  Cursor& operator++() {
    *furthest_ = at_;
    ++at_;
    return *this;
  }
  bool operator==(const Cursor& other) const { return at_ == other.at_; }

 private:
  const char* at_;
  const char** furthest_;
};

enum class Dialect : std::uint8_t {
  json,  // may have comments
  yaml   // values know their lines, and numbers keep their spelling, as `parse_yaml` gives them
};

// Receives the parser's events.
class JsonBuilder final : public Json::json_sax_t {
 public:
  JsonBuilder(std::string_view text, Source source, Dialect dialect)
      : text_(text),
        dialect_(dialect),
        place_{std::make_shared<const Source>(std::move(source)), dialect == Dialect::yaml ? 1 : 0} {}

  Value parse() {
    Json::sax_parse(Cursor(text_.data(), last_read_), Cursor(text_.data() + text_.size(), last_read_), this,
                    Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/dialect_ == Dialect::json);
    return std::move(root_);
  }

  bool null() override { return add({}); }
  bool boolean(bool truth) override { return add(truth); }
  bool number_integer(std::int64_t number) override { return add(number); }
  bool number_unsigned(std::uint64_t number) override { return add(number); }
  bool number_float(double number, const std::string& text) override {
    return add(dialect_ == Dialect::yaml ? Value::plain(text) : Value(number));
  }
  bool string(std::string& text) override { return add(text); }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Value::map()); }
  bool start_array(std::size_t /*size*/) override { return open(Value::list()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& text) override {
    Open& map = open_.back();
    if (is_repeated(text, map)) fail(fmt::format("the key {} is repeated.", in_quotes(text)));
    map.value->append(text, {}).set_place(here());
    return true;
  }
  bool parse_error(std::size_t offset, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view message = error.what();
    const std::string_view read = text_.substr(0, offset);
    const bool has_spare_comma =
        (read.ends_with('}') || read.ends_with(']')) && trimmed(read.substr(0, read.size() - 1)).ends_with(',');
    fail(fmt::format("not valid JSON: {}.{}", message.substr(message.find(']') + 2, 300),
                     has_spare_comma ? " Delete the comma before it." : likely_damage(text_)));
  }

 private:
  // A list or a map whose end has not come yet. Nothing is added to its parent meanwhile, so it stays where it is.
  struct Open {
    Value* value;
    std::unordered_set<std::string> keys{};  // only once they are too many to search
  };

  [[noreturn]] void fail(const std::string& cause) const { throw InputError(place_.prefix() + cause); }

  static bool is_repeated(const std::string& key, Open& map) {
    const std::vector<std::string>& earlier = map.value->keys();
    if (earlier.size() < most_keys_to_search) return std::ranges::find(earlier, key) != earlier.end();
    if (map.keys.empty()) map.keys.insert(earlier.begin(), earlier.end());
    return !map.keys.insert(key).second;
  }

  // The parser reads one character past a number, so the last that it read is left out.
  const Place& here() {
    if (dialect_ == Dialect::yaml) place_.line += static_cast<int>(std::count(counted_to_, last_read_, '\n'));
    counted_to_ = last_read_;
    return place_;
  }

  // A map's value has the place of its key.
  Value& store(Value value) {
    Value* parent = open_.empty() ? nullptr : open_.back().value;
    if (parent != nullptr && parent->is_map()) {
      Value& entry = parent->items().back();
      value.set_place(entry.place());
      entry = std::move(value);
      return entry;
    }
    value.set_place(here());
    if (parent != nullptr) return parent->push(std::move(value));
    root_ = std::move(value);
    return root_;
  }
  bool add(Value value) {
    store(std::move(value));
    return true;
  }
  bool open(Value empty) {
    if (open_.size() == max_document_depth) fail(fmt::format("nesting passes the limit of {} levels.", open_.size()));
    if (empty.is_map()) empty.reserve(usual_keys);
    open_.push_back({&store(std::move(empty))});
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  Dialect dialect_;
  Place place_;
  const char* last_read_ = text_.data();
  const char* counted_to_ = text_.data();
  std::vector<Open> open_;
  Value root_;
};

Json convert(const Value& value) {
  if (value.is_null()) return nullptr;
  if (value.is_scalar()) {
    if (value.kind() == Value::Kind::text) return value.text();
    if (value.text() == "true" || value.text() == "false") return value.text() == "true";
    if (const auto integer = parse_integer(value.text())) return *integer;
    if (const auto number = parse_number(value.text())) return *number;
    return value.text();
  }
  Json json = value.is_list() ? Json::array() : Json::object();
  if (value.is_map()) json.get_ref<Json::object_t&>().reserve(value.keys().size());
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    Json item = convert(value.items()[i]);
    if (value.is_list()) {
      json.push_back(std::move(item));
    } else {
      // A map's keys differ already, so the object need not search those that it has.
      json.get_ref<Json::object_t&>().emplace_back(value.keys()[i], std::move(item));
    }
  }
  return json;
}

}  // namespace

Value parse_json(const std::string& text, Source source) {
  if (std::ranges::count(text, ',') > most_json_values)
    throw InputError(fmt::format("{}: passes the limit of {}.", source.name, counted(most_json_values, "value")));
  return JsonBuilder(text, std::move(source), Dialect::json).parse();
}

std::optional<Value> parse_json_as_yaml(std::string_view text, const Source& source) {
  if (!trimmed(text).starts_with('{')) return std::nullopt;
  try {
    return JsonBuilder(text, source, Dialect::yaml).parse();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Value read_json(const std::filesystem::path& path) {
  return parse_json(read_text(path), {path.string(), path.parent_path().string()});
}

std::string to_json(const Value& value) {
  return convert(value).dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace orrery
