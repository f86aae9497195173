#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <span>
#include <sstream>
#include <unordered_map>

#include "core/error.h"
#include "core/input/documents.h"
#include "core/input/json_as_yaml.h"
#include "core/input/lines.h"
#include "core/text.h"

namespace orrery {
namespace {

// Builds a Value from the parser's events, counting what aliases expand to before it copies them.
class YamlBuilder final : public YAML::EventHandler {
 public:
  explicit YamlBuilder(Source source) : source_(std::make_shared<const Source>(std::move(source))) {}

  Value take() { return std::exchange(root_, {}); }
  [[noreturn]] void fail(const YAML::Mark& mark, std::string_view cause) const {
    throw InputError(fmt::format("{}{}", place(mark).prefix(), cause));
  }

  [[noreturn]] void fail_on_size(const YAML::Mark& mark) const {
    fail(mark, fmt::format("the file passes the limit of {} values, with aliases expanded.",
                           with_commas(static_cast<std::int64_t>(max_document_values))));
  }
  [[noreturn]] void fail_on_depth(const YAML::Mark& mark) const {
    fail(mark, fmt::format("nesting passes the limit of {} levels.", max_document_depth));
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({{}, 1, 0}, mark, anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    add({tag == "?" ? Value::plain(text) : Value(text), 1 + text.size() / 64, 0}, mark, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) fail(mark, "an alias refers to a value that contains it.");
    count(target->second.size, mark);
    attach(target->second, mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Value::list(), mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Value::map(), mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Built {
    Value value;
    std::size_t size = 0;
    std::size_t depth = 0;
  };
  struct Open {
    Built built;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    Value key{};  // awaits its value
    std::unordered_map<std::string, int> lines{};
  };

  [[nodiscard]] Place place(const YAML::Mark& mark) const { return {source_, mark.line + 1}; }

  void count(std::size_t values, const YAML::Mark& mark) {
    values_ += values;
    if (values_ > max_document_values) fail_on_size(mark);
  }
  void check_depth(std::size_t more, const YAML::Mark& mark) const {
    if (open_.size() + more > max_document_depth) fail_on_depth(mark);
  }
  void open(Value empty, const YAML::Mark& mark, YAML::anchor_t anchor) {
    check_depth(1, mark);
    count(1, mark);
    open_.push_back({{std::move(empty), 1, 1}, mark, anchor});
  }
  void close() {
    Open last = std::move(open_.back());
    open_.pop_back();
    if (last.lines.contains("<<")) take_merged_keys(last);
    finish(std::move(last.built), last.mark, last.anchor);
  }
  // `<<: *other` stands for the keys of that map, or of a list of maps, that this one lacks.
  void take_merged_keys(Open& map) const {
    Value others = std::move(*map.built.value.find("<<"));
    map.built.value.erase("<<");
    for (Value& other : others.is_list() ? std::span(others.items()) : std::span(&others, 1)) {
      if (!other.is_map()) fail(map.mark, "<< must be followed by a map, or an alias of one.");
      for (std::size_t i = 0; i < other.keys().size(); ++i) {
        if (map.lines.emplace(other.keys()[i], 0).second)
          map.built.value.append(other.keys()[i], std::move(other.items()[i]));
      }
    }
  }
  void add(Built built, const YAML::Mark& mark, YAML::anchor_t anchor) {
    count(built.size, mark);
    finish(std::move(built), mark, anchor);
  }
  void finish(Built built, const YAML::Mark& mark, YAML::anchor_t anchor) {
    built.value.set_place(place(mark));
    if (anchor != YAML::NullAnchor) {
      count(built.size, mark);
      anchors_[anchor] = built;
    }
    attach(std::move(built), mark);
  }
  void attach(Built built, const YAML::Mark& mark) {
    check_depth(built.depth, mark);
    if (open_.empty()) {
      root_ = std::move(built.value);
      return;
    }
    Open& parent = open_.back();
    parent.built.size += built.size;
    parent.built.depth = std::max(parent.built.depth, built.depth + 1);
    if (parent.built.value.is_list()) {
      parent.built.value.push(std::move(built.value));
    } else if (!parent.key.is_null()) {
      built.value.set_place(parent.key.place());
      parent.built.value.append(parent.key.text(), std::move(built.value));
      parent.key = {};
    } else {
      if (!built.value.is_scalar()) fail(mark, "a key must be a word, followed by a colon and a space.");
      const auto [first, is_new] = parent.lines.emplace(built.value.text(), mark.line + 1);
      if (!is_new) fail(mark, fmt::format("the key {} repeats line {}.", in_quotes(first->first), first->second));
      parent.key = std::move(built.value);
    }
  }

  std::shared_ptr<const Source> source_;
  std::vector<Open> open_;
  std::unordered_map<YAML::anchor_t, Built> anchors_;
  std::size_t values_ = 0;
  Value root_;
};

// The parser is slow, and reads far ahead inside brackets, so what is plainly past a limit is refused before it starts.
void check_size(std::string_view text, const YamlBuilder& builder) {
  constexpr int surely_too_deep = 1000;  // comments and strings may hold some open brackets
  std::size_t separators = 0;
  int depth = 0;
  YAML::Mark mark;
  for (const char c : text) {
    if (c != '\n' && c != ',' && c != ':' && c != '[' && c != ']' && c != '{' && c != '}') continue;
    mark.line += c == '\n' ? 1 : 0;
    separators += c == '\n' || c == ',' || c == ':' ? 1 : 0;
    depth = std::max(0, depth + (c == '[' || c == '{' ? 1 : 0) - (c == ']' || c == '}' ? 1 : 0));
    if (depth > surely_too_deep) builder.fail_on_depth(mark);
    if (separators > max_document_values) builder.fail_on_size(mark);
  }
}

// What YAML does not allow, and the parser's message would not name.
std::string likely_cause(std::string_view text, const YAML::Exception& error) {
  if (error.msg.starts_with("unknown escape") || error.msg == YAML::ErrorMsg::INVALID_HEX)
    return " In double quotes, a backslash starts an escape: write paths with /.";
  if (text.find("\n\t") != std::string_view::npos) return " Indent with spaces, not tabs.";
  if (const std::string_view damage = likely_damage(text); !damage.empty()) return std::string(damage);
  const std::vector<std::string> lines =
      split(text.substr(0, static_cast<std::size_t>(std::max(error.mark.pos, 0))), '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trimmed(std::string_view(lines[i]).substr(0, lines[i].find(" #")));
    if (line.starts_with('#')) continue;
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) {
      if (std::ranges::count(line, '"') % 2 + std::ranges::count(line, '\'') % 2 > 0)
        return fmt::format(" A quotation mark on line {} is never closed.", i + 1);
    } else if (line.find_first_of(":=") < line.size() - 1 && line.find(": ") == std::string_view::npos &&
               !line.ends_with(':')) {
      return fmt::format(" On line {}, write a key, a colon, a space and the value.", i + 1);
    }
  }
  return "";
}

void emit(YAML::Emitter& out, const Value& value) {
  const bool is_flat = std::ranges::all_of(value.items(), &Value::is_scalar);
  if (value.is_null()) {
    out << YAML::Null;
  } else if (value.is_scalar()) {
    const std::string word = lower_case(value.text());
    const bool looks_typed = parse_number(word) || word == "true" || word == "false";
    if (value.kind() == Value::Kind::text && looks_typed) out << YAML::DoubleQuoted;
    out << value.text();
  } else if (value.is_list()) {
    out << (is_flat ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const Value& item : value.items()) emit(out, item);
    out << YAML::EndSeq;
  } else {
    out << (value.items().empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (std::size_t i = 0; i < value.keys().size(); ++i) {
      out << YAML::Key << value.keys()[i] << YAML::Value;
      emit(out, value.items()[i]);
    }
    out << YAML::EndMap;
  }
}

}  // namespace

Value parse_yaml(const std::string& text, Source source) {
  YamlBuilder builder(source);
  check_size(text, builder);
  if (std::optional<Value> document = parse_json_as_yaml(text, source)) return std::move(*document);
  // The parser takes no lone CR for the end of a line. It also lets a quoted string run to the end of the text, but not
  // past the mark that ends a document. UTF-16, which it decodes itself, is left as it is.
  std::string mended = text;
  if (text.find('\0') == std::string::npos) {
    if (text.find("\r\n") == std::string::npos) std::ranges::replace(mended, '\r', '\n');
    mended += "\n...\n";
  }
  std::istringstream stream(mended);
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    Value document = builder.take();
    if (parser.HandleNextDocument(builder)) {
      const Value second = builder.take();
      if (!second.is_null()) throw InputError(second.place().prefix() + "a second document starts here. Keep to one.");
    }
    return document;
  } catch (const YAML::Exception& error) {
    YAML::Mark mark = error.mark;
    if (text.size() < mended.size())
      mark.line = std::min(mark.line, static_cast<int>(std::ranges::count(mended, '\n')) - 2);
    builder.fail(mark, fmt::format("not valid YAML: {}.{}", error.msg, likely_cause(mended, error)));
  }
}

Value read_yaml(const std::filesystem::path& path) {
  return parse_yaml(read_file(path), {path.string(), path.parent_path().string()});
}

std::string to_yaml(const Value& value) {
  YAML::Emitter out;
  emit(out, value);
  return std::string(out.c_str()) + "\n";
}

}  // namespace orrery
