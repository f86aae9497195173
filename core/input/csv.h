#pragma once

// The one reader of CSV, as people, spreadsheets, pandas and NumPy save it.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/settings.h"

namespace orrery {

struct CsvRow {
  int number = 0;  // the line on which it starts, from 1
  std::vector<std::string> cells;
  bool starts_with_hash = false;  // outside quotes, so it may be meant as a comment
};

struct CsvTable {
  std::vector<CsvRow> rows;  // none is blank
  char separator = ',';
  bool lacks_last_line_end = false;

  // Reads a cell as a scenario's number is read. Throws an InputError that continues "... is CELL, ".
  template <class Number>
  void read_number(std::string_view cell, Range range, Number& out) const {
    refuse_if_separated(cell);
    decode(Value::plain(std::string(cell)), range, out);
    refuse_if_ambiguous(cell, static_cast<double>(out), range);
  }

 private:
  static void refuse_if_separated(std::string_view cell);
  void refuse_if_ambiguous(std::string_view cell, double as_decimal, Range range) const;
};

// Cells are quoted as in RFC 4180, and spaces outside quotes are dropped. So is a byte-order mark.
//
// With `headings`, the first row is the header: the first line that a comma, a semicolon or a tab splits into cells of
// which one is, by `heading_key`, among them. What stands above it is a title, and a later line that starts with "# "
// is a comment. There are no rows if there is no such line. With no headings, the separator is the commonest of the
// three, or else a run of spaces.
//
// Throws an InputError, which starts with `name`, for bad quoting.
CsvTable parse_csv(std::string_view text, const std::string& name, std::span<const std::string> headings = {});

// "Pooling Factor" and "pooling-factor" are both "pooling_factor".
std::string heading_key(std::string_view heading);

// One row and its newline. Cells are quoted where they must be.
std::string csv_line(std::span<const std::string> cells);

}  // namespace orrery
