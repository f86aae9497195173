#pragma once

#include <cstddef>
#include <string_view>

namespace orrery {

// The fewest letters to insert, delete or replace that turn one text into the other (Levenshtein's distance).
std::size_t edit_distance(std::string_view a, std::string_view b);

// Whether `word` is as near to `known` as a slip of the fingers would leave it.
bool is_misspelling(std::string_view word, std::string_view known);

}  // namespace orrery
