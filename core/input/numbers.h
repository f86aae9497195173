#pragma once

#include <string_view>

namespace orrery {

// Whether the text is a number whose point may be a separator of thousands. Much of the world writes twelve hundred as
// 1.200, but no one writes 0.200 or 1234.567 so.
bool point_may_group_thousands(std::string_view text);

}  // namespace orrery
