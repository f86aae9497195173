#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "core/input/csv.h"
#include "core/input/lines.h"
#include "core/text.h"
#include "workload/models/dlrm/tables.h"

namespace orrery::workload::dlrm {
namespace {

const std::vector<std::string> column_names{"name", "count", "rows", "dim", "lookups", "dtype", "skew", "pooling"};
const std::vector<std::string> summary_labels{"total", "totals", "total:", "grand total", "subtotal", "sum"};

template <class T>
void read_number(const std::string& cell, Range range, T& out) {
  decode(Value::plain(cell), range, out);
}

template <class Enum>
void read_word(const std::string& cell, const std::vector<std::string>& names, Enum& out) {
  const auto match = std::ranges::find(names, lower_case(cell));
  if (match == names.end()) throw InputError(fmt::format("but must be {}.", alternatives(names)));
  out = static_cast<Enum>(match - names.begin());
}

void read_cell(const std::string& column, const std::string& cell, TableEntry& entry) {
  Table& table = entry.table;
  if (column == "name") table.name = cell;
  if (column == "name" && std::ranges::count(summary_labels, lower_case(cell)) > 0)
    throw InputError("which looks like a sum of the other rows. Delete the row, or rename the table.");
  if (column == "count") read_number(cell, count_range, entry.count);
  if (column == "rows") read_number(cell, rows_range, table.rows);
  if (column == "dim") read_number(cell, dim_range, table.dim);
  if (column == "dtype") read_word(cell, precision_names, table.dtype);
  if (column == "skew") read_number(cell, skew_range, table.skew);
  if (column == "pooling") read_word(cell, pooling_names, table.pooling);
  if (column != "lookups") return;
  table.lookups.clear();
  for (const std::string& feature : split(cell, ';'))
    read_number(std::string(trimmed(feature)), lookups_range, table.lookups.emplace_back());
}

class TableFile {
 public:
  TableFile(std::string name, Warnings& warnings) : name_(std::move(name)), warnings_(warnings) {}

  void read_line(const std::string& line) {
    ++row_;
    if (line.starts_with("# ")) return;
    if (columns_.empty()) return look_for_header(lower_case(line));
    if (line.starts_with('#')) fail(0, "starts with #. Put a space after it to leave the row out, or quote the name.");
    const std::vector<std::string> cells = cells_of(line);
    if (std::ranges::all_of(cells, &std::string::empty)) return;
    if (entries_.size() == max_tables) fail(0, fmt::format("passes the limit of {}.", counted(max_tables, "table")));
    read_entry(cells, entries_.emplace_back());
  }

  std::vector<TableEntry> take() {
    if (columns_.empty()) {
      throw InputError(name_ + ": no row names the columns rows and dim. Start with a header such as " +
                       "name,rows,dim,lookups, and separate cells with commas, semicolons or tabs.");
    }
    if (entries_.empty()) throw InputError(name_ + ": has a header but no tables. Add a row for each.");
    return std::move(entries_);
  }

 private:
  [[noreturn]] void fail(std::size_t column, std::string_view rest) const {
    const bool is_named = column < columns_.size() && !columns_[column].empty();
    throw InputError(fmt::format("{}: row {}, column {}{} {}", name_, row_, column + 1,
                                 is_named ? " (" + columns_[column] + ")" : "", rest));
  }

  [[nodiscard]] std::vector<std::string> cells_of(const std::string& line) const {
    std::vector<std::string> cells;
    try {
      for (const std::vector<std::string>& row : parse_csv(line, name_, separator_)) {
        for (const std::string& cell : row) cells.emplace_back(trimmed(cell));
      }
    } catch (const InputError&) {
      fail(static_cast<std::size_t>(std::ranges::count(line.substr(0, line.rfind('"')), separator_)),
           "has a quotation mark that is out of place or never closed. Keep each cell to one line.");
    }
    return cells;
  }

  // The header is the first row that names `rows` or `dim`. What stands above it is a title.
  void look_for_header(const std::string& line) {
    const std::size_t first = line.find_first_of(",;\t");
    if (first == std::string::npos) return;
    separator_ = line[first];
    std::vector<std::string> cells = cells_of(line);
    const auto has = [&](const std::string& name) { return std::ranges::count(cells, name); };
    if (has("rows") + has("dim") == 0) return;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].empty()) continue;
      if (has(cells[i]) > 1) fail(i, fmt::format("is {}, as a later one is. Keep one.", in_quotes(cells[i])));
      if (std::ranges::count(column_names, cells[i]) > 0) continue;
      // It can be passed over only if it is unlikely to be another name for a column that is missing.
      if (has(nearest(cells[i], column_names)) > 0 && has("lookups") > 0) {
        warnings_.add("unused_column", fmt::format("{}: column {} ({}) is not used. A column can be {}.", name_, i + 1,
                                                   in_quotes(cells[i]), alternatives(column_names)));
        continue;
      }
      fail(i, fmt::format("is {}. Did you mean {}? A column can be {}.", in_quotes(cells[i]),
                          nearest(cells[i], column_names), alternatives(column_names)));
    }
    for (const char* needed : {"rows", "dim"}) {
      if (has(needed) == 0) throw InputError(fmt::format("{}: row {} lacks the column {}.", name_, row_, needed));
    }
    columns_ = std::move(cells);
  }

  void read_entry(const std::vector<std::string>& cells, TableEntry& entry) {
    for (std::size_t i = 0; i < std::max(cells.size(), columns_.size()); ++i) {
      const std::string column = i < columns_.size() ? columns_[i] : "";
      if (i >= cells.size() || cells[i].empty()) {
        if (column == "rows" || column == "dim") fail(i, "is empty, but every table needs it.");
        continue;
      }
      if (column.empty()) {
        fail(i,
             fmt::format("holds {}, but has no heading. Quote a cell that holds the separator.", in_quotes(cells[i])));
      }
      try {
        if (separator_ == ';' && column == "lookups") refuse_point_for_thousands(cells[i]);
        read_cell(column, cells[i], entry);
      } catch (const InputError& error) {
        fail(i, fmt::format("is {}, {}", in_quotes(cells[i]), error.what()));
      }
      if (column != "name") continue;
      if (const auto [first, is_new] = row_of_name_.try_emplace(cells[i], row_); !is_new)
        fail(i, fmt::format("is {}, as in row {}. Rename one.", in_quotes(cells[i]), first->second));
    }
  }

  std::string name_;
  Warnings& warnings_;
  int row_ = 0;
  char separator_ = ',';
  std::vector<std::string> columns_;
  std::vector<TableEntry> entries_;
  std::unordered_map<std::string, int> row_of_name_;
};

}  // namespace

std::vector<TableEntry> read_table_file(const std::filesystem::path& path, Warnings& warnings) {
  const std::string text = read_text(path);
  TableFile file(path.string(), warnings);
  for (Lines lines(text, path.string()); lines.next();) file.read_line(std::string(lines.line()));
  return file.take();
}

}  // namespace orrery::workload::dlrm
