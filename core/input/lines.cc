#include "core/input/lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"

namespace orrery {

std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::string read_text(const std::filesystem::path& path, Bytes limit) {
  std::string text = read_file(path, limit);
  if (text.find('\0') != std::string::npos)
    throw InputError(path.string() + ": is UTF-16, a workbook or another binary file. Save it as UTF-8 text.");
  text.erase(0, text.size() - without_byte_order_mark(text).size());
  return text;
}

std::string_view likely_damage(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (text.starts_with("version https://git-lfs")) return " It is a Git LFS pointer: run `git lfs pull`.";
  if (text.starts_with("```")) return " Delete the lines of ``` around it.";
  if (has("\u00A0")) return " The file has no-break spaces: type ordinary ones.";
  if (has("\u201C") || has("\u201D")) return " The file has curly quotes: type straight ones.";
  return "";
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (std::size_t first = 0, end = 0; first < line.size(); ++end) {
    const bool is_wide = line.substr(end).starts_with("\xC2\xA0");
    if (end < line.size() && !is_wide && static_cast<unsigned char>(line[end]) > ' ') continue;
    if (end > first) words.push_back(line.substr(first, end - first));
    end += is_wide ? 1 : 0;
    first = end + 1;
  }
  return words;
}

bool Lines::next() {
  if (rest_.empty()) return false;
  line_ = {rest_.begin(), std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; })};
  rest_.remove_prefix(line_.size());
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
  ++number_;
  if (constexpr Bytes longest = 2_MiB; std::ssize(line_) > longest.count)
    throw InputError(fmt::format("{}:{}: the line passes the limit of {}.", file_, number_, rounded(longest)));
  return true;
}

}  // namespace orrery
