#include "core/input/csv.h"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "core/error.h"
#include "core/text.h"

namespace orrery {

std::vector<std::vector<std::string>> parse_csv(std::string_view text, const std::string& name, char separator) {
  using Rows = std::vector<std::vector<std::string>>;
  const auto on_cell = [](void* cell, std::size_t size, void* rows) {
    static_cast<Rows*>(rows)->back().emplace_back(std::string_view(static_cast<const char*>(cell), size));
  };
  const auto on_row = [](int /*terminator*/, void* rows) { static_cast<Rows*>(rows)->emplace_back(); };

  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  Rows rows(1);
  const std::size_t read = csv_parse(&parser, text.data(), text.size(), on_cell, on_row, &rows);
  if (read < text.size() || csv_fini(&parser, on_cell, on_row, &rows) != 0) {
    throw InputError(fmt::format("{}:{}: not valid CSV: a quotation mark is out of place, or is never closed.", name,
                                 1 + std::ranges::count(text.substr(0, read), '\n')));
  }
  rows.pop_back();
  return rows;
}

void refuse_point_for_thousands(std::string_view cell) {
  const std::size_t point = cell.find('.');
  if (point >= 1 && point <= 3 && cell.size() == point + 4 && cell[0] != '0' && parse_number(cell))
    throw InputError("which may be a decimal or a count of thousands. Write it with no separators, or fewer decimals.");
}

std::string csv_line(std::span<const std::string> cells) {
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += ',';
    // A spreadsheet may take a semicolon or a tab for the separator.
    if (cell.find_first_of("\",;\t\r\n") == std::string::npos && trimmed(cell) == cell) {
      line += cell;
      continue;
    }
    std::string quoted(2 * cell.size() + 2, '\0');
    quoted.resize(csv_write(quoted.data(), quoted.size(), cell.data(), cell.size()));
    line += quoted;
  }
  return line + '\n';
}

}  // namespace orrery
