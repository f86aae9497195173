#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace orrery {

// The rows of an RFC 4180 file, without blank lines. Throws an InputError, which starts with `name`, for bad quoting.
std::vector<std::vector<std::string>> parse_csv(std::string_view text, const std::string& name, char separator = ',');

// For a cell of a file that separates them with semicolons, as spreadsheets do where 1.200 is twelve hundred. Throws an
// InputError, which continues a sentence about the cell, if it has that form.
void refuse_point_for_thousands(std::string_view cell);

// One row and its newline. Cells are quoted where they must be.
std::string csv_line(std::span<const std::string> cells);

}  // namespace orrery
