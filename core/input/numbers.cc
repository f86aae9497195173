#include "core/input/numbers.h"

#include "core/text.h"

namespace orrery {

bool point_may_group_thousands(std::string_view text) {
  constexpr std::size_t group = 3;
  text = trimmed(text);
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  if (point == 0 || point > group || text.size() != point + 1 + group || text.starts_with('0')) return false;
  return text.find_first_not_of("0123456789.") == std::string_view::npos && text.rfind('.') == point;
}

}  // namespace orrery
