#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "core/error.h"
#include "core/input/documents.h"
#include "core/input/lines.h"
#include "core/text.h"

namespace orrery {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::int64_t most_json_values = 5'000'000;

// Receives the parser's events.
class JsonBuilder final : public Json::json_sax_t {
 public:
  JsonBuilder(std::string_view text, Source source)
      : text_(text), place_{std::make_shared<const Source>(std::move(source))} {}
  Value take() { return std::move(root_); }

  bool null() override { return add({}); }
  bool boolean(bool truth) override { return add(truth); }
  bool number_integer(std::int64_t number) override { return add(number); }
  bool number_unsigned(std::uint64_t number) override { return add(number); }
  bool number_float(double number, const std::string& /*text*/) override { return add(number); }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Value::map()); }
  bool start_array(std::size_t /*size*/) override { return open(Value::list()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& text) override {
    if (!open_.back().keys.insert(text).second) fail(fmt::format("the key {} is repeated.", in_quotes(text)));
    open_.back().key = std::move(text);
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
  struct Open {
    Value value;
    std::string key{};
    std::unordered_set<std::string> keys{};
  };

  [[noreturn]] void fail(const std::string& cause) const { throw InputError(place_.prefix() + cause); }
  bool open(Value empty) {
    if (open_.size() == max_document_depth) fail(fmt::format("nesting passes the limit of {} levels.", open_.size()));
    open_.push_back({std::move(empty)});
    return true;
  }
  bool close() {
    Value last = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(last));
  }
  bool add(Value value) {
    value.set_place(place_);
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Open& parent = open_.back(); parent.value.is_map()) {
      parent.value.append(std::move(parent.key), std::move(value));
    } else {
      parent.value.push(std::move(value));
    }
    return true;
  }

  std::string_view text_;
  Place place_;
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
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    (value.is_list() ? json[i] : json[value.keys()[i]]) = convert(value.items()[i]);
  }
  return json;
}

}  // namespace

Value parse_json(const std::string& text, Source source) {
  if (std::ranges::count(text, ',') > most_json_values)
    throw InputError(fmt::format("{}: passes the limit of {}.", source.name, counted(most_json_values, "value")));
  JsonBuilder builder(text, std::move(source));
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return builder.take();
}

Value read_json(const std::filesystem::path& path) {
  return parse_json(read_text(path), {path.string(), path.parent_path().string()});
}

std::string to_json(const Value& value) {
  return convert(value).dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace orrery
