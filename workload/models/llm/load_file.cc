#include "workload/models/llm/load_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "core/error.h"
#include "core/input/csv.h"
#include "core/input/lines.h"
#include "core/text.h"

namespace orrery::workload::llm {
namespace {

using Row = std::vector<std::string>;

constexpr Bytes max_load_file_size = 4_MiB;
constexpr double most_tokens = 1e18;

std::optional<double> number_in(const std::string& cell) { return parse_number(trimmed(cell)); }

// Whether the row ends in the numbers from `first` up, one for each expert.
bool numbers_experts(const Row& row, std::size_t experts, std::size_t first) {
  if (row.size() < experts) return false;
  for (std::size_t i = 0; i < experts; ++i) {
    if (number_in(row[row.size() - experts + i]) != static_cast<double>(first + i)) return false;
  }
  return true;
}

// How many rows stand above the counts: those that hold no number, or only the experts' own, from 0 or from 1.
std::size_t count_headers(const std::vector<Row>& rows, std::size_t experts, std::size_t layers) {
  const auto is_number = [](const std::string& cell) { return number_in(cell).has_value(); };
  std::size_t headers = 0;
  for (; headers + 1 < rows.size(); ++headers) {
    const Row& row = rows[headers];
    if (std::ranges::none_of(row, is_number) || numbers_experts(row, experts, 0)) continue;
    // 1, 2, 3 could be counts too. They are if the file needs the row, or if there are just two of them.
    const std::size_t below = rows.size() - headers - 1;
    const bool is_spare = below == layers || (below == 1 && experts > 2);
    if (!is_spare || !numbers_experts(row, experts, 1)) break;
  }
  return headers;
}

// Spreadsheets leave empty columns on either side. NumPy writes its header as a comment, which is kept if it has a cell
// for each column.
std::vector<Row> rows_of(const CsvTable& csv) {
  std::vector<Row> rows;
  for (const CsvRow& line : csv.rows) {
    if (line.starts_with_hash && (csv.separator == ' ' || line.cells.size() != csv.rows.back().cells.size())) continue;
    Row& row = rows.emplace_back(line.cells);
    while (trimmed(row.back()).empty()) row.pop_back();
  }
  std::ptrdiff_t margin = std::numeric_limits<std::ptrdiff_t>::max();
  for (const Row& row : rows)
    margin = std::min(margin, std::ranges::find_if_not(row, &std::string::empty) - row.begin());
  for (Row& row : rows) row.erase(row.begin(), row.begin() + margin);
  return rows;
}

// What a first column is called when it says which row is which. pandas gives its index no heading, or "Unnamed: 0".
bool is_label_heading(const std::string& heading) {
  const std::string key = heading_key(heading);
  if (key.empty() || key.starts_with("unnamed")) return true;
  if (key.back() >= '0' && key.back() <= '9') return false;
  for (const char* word : {"index", "idx", "id", "name", "label", "row", "block", "step", "iteration"}) {
    if (key == word) return true;
  }
  return key.find("layer") != std::string::npos;
}

// The columns whose headings end in a number, such as "expert_3", in the order of those numbers.
std::vector<std::size_t> numbered_columns(const Row& header) {
  std::multimap<std::int64_t, std::size_t> numbered;
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (is_label_heading(header[column])) continue;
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
    const double step = *number - previous;
    previous = *number;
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

// For rows that have just a cell for each expert. If the first is a label, then an expert is missing.
void refuse_labels_as_counts(const std::vector<Row>& rows, std::size_t width, const Row& header,
                             const std::string& path) {
  if (rows.empty() || !std::ranges::all_of(rows, [&](const Row& row) { return row.size() == width; })) return;
  const std::string cause = fmt::format("That leaves counts for {}, but the model has {}.",
                                        counted(std::int64_t(width) - 1, "expert"), width);
  if (header.size() == width) {
    if (!is_label_heading(header[0])) return;
    throw InputError(
        fmt::format("{}: its first column, headed {}, holds labels. {}", path, in_quotes(header[0]), cause));
  }
  const double first = number_in(rows[0][0]).value_or(-1);
  if (rows.size() < 2 || (first != 0 && first != 1)) return;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (number_in(rows[i][0]) != first + static_cast<double>(i)) return;
  }
  throw InputError(
      fmt::format("{}: its first column seems to number the rows. {} If it does hold counts, add a header "
                  "that names the experts, such as e0,e1,...",
                  path, cause));
}

std::vector<double> counts_in(const CsvTable& csv, const Row& row, std::size_t experts, const std::string& where) {
  if (row.size() != experts) {
    throw InputError(fmt::format("{} has {}, but the model has {}. Give a number for each, with no separators.", where,
                                 counted(std::ssize(row), "cell"), counted(std::int64_t(experts), "expert")));
  }
  std::vector<double> counts;
  for (const std::string& cell : row) {
    if (cell.empty()) throw InputError(where + " has an empty cell. Give each expert a count, 0 if it has no tokens.");
    double count = 0;
    try {
      csv.read_number(cell, {0, most_tokens}, count);
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{} holds {}, {} A count of tokens belongs there.", where, in_quotes(cell), error.what()));
    }
    counts.push_back(count);
  }
  if (std::ranges::max(counts) == 0) throw InputError(where + " gives no expert any tokens.");
  return counts;
}

}  // namespace

std::vector<std::vector<double>> read_expert_loads(const std::string& path, int experts, int layers) {
  const auto width = static_cast<std::size_t>(experts);
  const CsvTable csv = parse_csv(read_text(path, max_load_file_size), path);
  std::vector<Row> rows = rows_of(csv);
  const std::size_t headers = count_headers(rows, width, static_cast<std::size_t>(layers));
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
  } else if (rows.size() == 1 || std::ssize(rows) == layers) {
    refuse_labels_as_counts(rows, width, header, path);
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
    loads.push_back(counts_in(csv, row, width, fmt::format("{}: row {} of the counts", path, loads.size() + 1)));
  if (loads.size() != 1 && std::ssize(loads) != layers) {
    throw InputError(fmt::format("{}: has {} of counts. It needs one, or one for each of the model's {}.", path,
                                 counted(std::ssize(loads), "row"), counted(layers, "expert layer")));
  }
  return loads;
}

}  // namespace orrery::workload::llm
