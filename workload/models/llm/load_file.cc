#include "workload/models/llm/load_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/error.h"
#include "core/input/csv.h"
#include "core/input/lines.h"
#include "core/text.h"

namespace orrery::workload::llm {
namespace {

using Row = std::vector<std::string>;

std::optional<double> number_in(const std::string& cell) { return parse_number(trimmed(cell)); }

bool is_blank(const Row& row) {
  return std::ranges::all_of(row, [](const std::string& cell) { return trimmed(cell).empty(); });
}

// Names, or the experts' numbers from 0, as pandas writes them.
bool is_header(const Row& row, std::size_t experts) {
  if (std::ranges::none_of(row, [](const std::string& cell) { return number_in(cell).has_value(); })) return true;
  if (row.size() < experts) return false;
  for (std::size_t i = 0; i < experts; ++i) {
    if (number_in(row[row.size() - experts + i]) != static_cast<double>(i)) return false;
  }
  return true;
}

// Spreadsheets also separate cells with semicolons or tabs, and leave empty rows and columns.
std::vector<Row> rows_of(const std::string& path) {
  const std::string text = read_text(path, 4_MiB);
  const char separator =
      std::ranges::max(std::string_view(",;\t"), {}, [&](char mark) { return std::ranges::count(text, mark); });
  std::vector<Row> rows = parse_csv(text, path, separator);
  std::erase_if(rows, is_blank);
  for (Row& row : rows) {
    while (trimmed(row.back()).empty()) row.pop_back();
    for (const std::string& cell : row) {
      try {
        if (separator == ';') refuse_point_for_thousands(trimmed(cell));
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: holds {}, {}", path, in_quotes(cell), error.what()));
      }
    }
  }
  std::size_t margin = text.size();
  for (const Row& row : rows)
    margin = std::min<std::size_t>(margin, std::ranges::find_if_not(row, &std::string::empty) - row.begin());
  for (Row& row : rows) row.erase(row.begin(), row.begin() + static_cast<std::ptrdiff_t>(margin));
  return rows;
}

// The columns whose headings end in a number, such as "expert_3", in the order of those numbers.
std::vector<std::size_t> numbered_columns(const Row& header) {
  std::multimap<std::int64_t, std::size_t> numbered;
  for (std::size_t column = 0; column < header.size(); ++column) {
    const std::string_view heading = trimmed(header[column]);
    const std::string_view digits = heading.substr(heading.find_last_not_of("0123456789") + 1);
    if (const std::optional<std::int64_t> number = parse_integer(digits)) numbered.emplace(*number, column);
  }
  std::vector<std::size_t> columns;
  for (const auto& [number, column] : numbered) columns.push_back(column);
  return columns;
}

void keep_columns(std::vector<Row>& rows, const std::vector<std::size_t>& columns) {
  for (Row& row : rows) {
    Row kept;
    for (const std::size_t column : columns) kept.push_back(column < row.size() ? row[column] : "");
    row = std::move(kept);
  }
}

// Labels are words, or whole numbers that go up in small steps from a small one, as no counts of tokens would.
bool holds_labels(const std::vector<Row>& rows, std::size_t column) {
  const double largest_step = rows.size() > 1 ? 8 : 1;
  double previous = -1;
  return std::ranges::all_of(rows, [&](const Row& row) {
    const std::optional<double> number = number_in(row[column]);
    if (!number) return true;
    const double step = *number - std::exchange(previous, *number);
    return parse_integer(row[column]) && step >= 1 && step <= largest_step;
  });
}

// Drops the column of labels, if the rows have one cell more than `width`.
void drop_labels(std::vector<Row>& rows, std::size_t width, const Row& header, const std::string& path) {
  if (!std::ranges::all_of(rows, [&](const Row& row) { return row.size() == width + 1; })) return;
  const bool is_headed = header.size() == width + 1 && lower_case(header[0]).find("layer") != std::string::npos;
  const bool is_first = is_headed || holds_labels(rows, 0);
  if (!is_first && !(width == 1 && holds_labels(rows, 1))) {
    throw InputError(path +
                     ": has one column too many. If the first holds labels, head it \"layer\". Delete any totals, and "
                     "write numbers with no separators.");
  }
  for (Row& row : rows) row.erase(row.begin() + (is_first ? 0 : 1));
}

std::vector<double> counts_in(const Row& row, std::size_t experts, const std::string& where) {
  if (row.size() != experts) {
    throw InputError(fmt::format("{} has {}, but the model has {}. Give a number for each, with no separators.", where,
                                 counted(std::ssize(row), "cell"), counted(std::int64_t(experts), "expert")));
  }
  std::vector<double> counts;
  for (const std::string& cell : row) {
    const double count = number_in(cell).value_or(-1);
    if (count < 0 || count > 1e18) {
      throw InputError(
          fmt::format("{} holds {}, where a count of tokens belongs, such as 1200 or 0.25.", where, in_quotes(cell)));
    }
    counts.push_back(count);
  }
  if (std::ranges::max(counts) == 0) throw InputError(where + " gives no expert any tokens.");
  return counts;
}

}  // namespace

std::vector<std::vector<double>> read_expert_loads(const std::string& path, int experts, int layers) {
  const auto width = static_cast<std::size_t>(experts);
  std::vector<Row> rows = rows_of(path);
  std::size_t headers = 0;
  while (headers + 1 < rows.size() && is_header(rows[headers], width)) ++headers;
  const Row header = headers > 0 ? rows[headers - 1] : Row();
  const std::vector<std::size_t> columns = numbered_columns(header);
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(headers));
  if (columns.size() > 1 && columns.size() != width) {
    throw InputError(fmt::format("{}: its header numbers {}, but the model has {}.", path,
                                 counted(std::ssize(columns), "expert"), experts));
  }
  if (columns.size() == width) {
    if (std::ranges::any_of(rows, [&](const Row& row) { return row.size() > header.size(); }))
      throw InputError(path + ": has a row with more cells than its header. Write numbers with no separators.");
    keep_columns(rows, columns);
  }
  if (rows.size() == width && width > 2 && std::ranges::all_of(rows, [](const Row& row) { return row.size() <= 2; })) {
    drop_labels(rows, 1, header, path);
    Row column;
    for (const Row& row : rows) column.insert(column.end(), row.begin(), row.end());
    if (column.size() > width)
      throw InputError(path + ": has rows of one cell and of two. Write numbers with no separators.");
    rows = {column};
  }
  drop_labels(rows, width, header, path);
  std::vector<std::vector<double>> loads;
  loads.reserve(rows.size());
  for (const Row& row : rows)
    loads.push_back(counts_in(row, width, fmt::format("{}: row {} of the counts", path, loads.size() + 1)));
  if (loads.size() != 1 && std::ssize(loads) != layers) {
    throw InputError(fmt::format("{}: has {} of counts. It needs one, or one for each of the model's {}.", path,
                                 counted(std::ssize(loads), "row"), counted(layers, "expert layer")));
  }
  return loads;
}

}  // namespace orrery::workload::llm
