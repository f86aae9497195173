#include "core/input/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/spirit/home/x3/char.hpp>
#include <boost/spirit/home/x3/core.hpp>
#include <boost/spirit/home/x3/operator.hpp>
#include <iomanip>
#include <sstream>

#include "core/error.h"
#include "core/input/lines.h"
#include "core/input/numbers.h"
#include "core/text.h"

namespace orrery {
namespace {

constexpr std::string_view usual_separators = ",;\t";

// Takes one row, with its line end, off the front of `text`. Returns false at a cell whose quoting is bad.
bool take_row(std::string_view& text, char separator, std::vector<std::string>& cells) {
  namespace x3 = boost::spirit::x3;
  const auto quote = x3::lit('"');
  const auto padding = *(x3::lit(' ') | (x3::lit('\t') - x3::lit(separator)));
  const auto quoted = quote >> *((x3::char_ - quote) | (quote >> x3::char_('"'))) >> quote;
  const auto bare = *(x3::char_ - x3::lit(separator) - x3::lit('\r') - x3::lit('\n'));
  const auto line_end = (x3::lit('\r') >> -x3::lit('\n')) | x3::lit('\n');

  const char* next = text.data();
  const char* const end = next + text.size();
  for (;;) {
    std::string cell;
    x3::parse(next, end, padding);
    if (x3::parse(next, end, !quote >> bare, cell)) {
      cell = trimmed(cell);
    } else if (!x3::parse(next, end, quoted, cell)) {
      return false;
    }
    const char* const cell_end = next;
    x3::parse(next, end, padding);
    const bool is_last = next == end || x3::parse(next, end, line_end);
    const bool is_separated =
        separator == ' ' ? next != cell_end : !is_last && x3::parse(next, end, x3::lit(separator));
    if (!is_last && !is_separated) return false;
    cells.push_back(std::move(cell));
    if (is_last) break;
  }
  text = {next, end};
  return true;
}

// The separator by which the line holds one of the headings.
std::optional<char> separator_of_header(std::string_view line, std::span<const std::string> headings) {
  if (line.starts_with("# ")) return std::nullopt;
  for (const char separator : usual_separators) {
    std::string_view rest = line;
    std::vector<std::string> cells;
    take_row(rest, separator, cells);
    const auto is_known = [&](const std::string& cell) { return std::ranges::count(headings, heading_key(cell)) > 0; };
    if (cells.size() > 1 && std::ranges::any_of(cells, is_known)) return separator;
  }
  return std::nullopt;
}

char commonest_separator(std::string_view text, const std::string& name) {
  std::string found;
  for (Lines lines(text, name); lines.next();) {
    if (lines.line().starts_with("# ")) continue;
    for (const char letter : lines.line()) {
      if (usual_separators.find(letter) != std::string_view::npos) found += letter;
    }
  }
  if (found.empty()) return ' ';
  return std::ranges::max(usual_separators, {}, [&](char separator) { return std::ranges::count(found, separator); });
}

int line_ends_in(std::string_view text) {
  return static_cast<int>(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')));
}

void read_rows(std::string_view text, int line, const std::string& name, bool has_comments, CsvTable& table) {
  while (!text.empty()) {
    const std::string_view before = text;
    CsvRow row{line, {}, text.starts_with('#')};
    if (has_comments && text.starts_with("# ")) {
      text.remove_prefix(std::min(text.size(), text.find_first_of("\r\n")));
    } else if (!take_row(text, table.separator, row.cells)) {
      throw InputError(fmt::format("{}: row {}, column {} has a quotation mark that is out of place or never closed.",
                                   name, line, row.cells.size() + 1));
    }
    line += line_ends_in(before.substr(0, before.size() - text.size()));
    if (std::ranges::all_of(row.cells, [](const std::string& cell) { return trimmed(cell).empty(); })) continue;
    table.rows.push_back(std::move(row));
    table.lacks_last_line_end = text.empty() && !before.ends_with('\n') && !before.ends_with('\r');
  }
}

}  // namespace

void CsvTable::refuse_if_separated(std::string_view cell) {
  const bool starts_as_number = cell.find_first_of("0123456789") == 0;
  if (starts_as_number && (cell.find_first_of(",'") != std::string_view::npos || words_of(cell).size() > 1))
    throw InputError("but must be one number, with a point for decimals and no separators.");
}

// Spreadsheets separate cells with semicolons just where a point groups thousands.
void CsvTable::refuse_if_ambiguous(std::string_view cell, double as_decimal, Range range) const {
  if (separator == ';' && point_may_group_thousands(cell) && 1000 * as_decimal <= range.most)
    throw InputError("which may be a decimal or a count of thousands. Write it with no separators, or fewer decimals.");
}

CsvTable parse_csv(std::string_view text, const std::string& name, std::span<const std::string> headings) {
  text = without_byte_order_mark(text);
  if (text.starts_with("```")) throw InputError(fmt::format("{}: is not plain CSV.{}", name, likely_damage(text)));
  CsvTable table;
  if (headings.empty()) {
    table.separator = commonest_separator(text, name);
    read_rows(text, 1, name, /*has_comments=*/false, table);
    return table;
  }
  for (Lines lines(text, name); lines.next();) {
    const std::optional<char> separator = separator_of_header(lines.line(), headings);
    if (!separator) continue;
    table.separator = *separator;
    text.remove_prefix(static_cast<std::size_t>(lines.line().data() - text.data()));
    read_rows(text, lines.number(), name, /*has_comments=*/true, table);
    break;
  }
  return table;
}

std::string heading_key(std::string_view heading) {
  std::string key = lower_case(trimmed(heading));
  std::ranges::replace(key, ' ', '_');
  std::ranges::replace(key, '-', '_');
  return key;
}

std::string csv_line(std::span<const std::string> cells) {
  const auto needs_quotes = [](char c) {
    return c == '"' || c == ',' || c == ';' || c == '\t' || c == '\r' || c == '\n';
  };
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += ',';
    // A spreadsheet may take a semicolon or a tab for the separator.
    if (std::ranges::none_of(cell, needs_quotes) && trimmed(cell) == cell) {
      line += cell;
      continue;
    }
    std::ostringstream quoted;
    quoted << std::quoted(cell, '"', '"');
    line += quoted.str();
  }
  return line + '\n';
}

}  // namespace orrery
