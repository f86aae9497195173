#pragma once

#include "core/value.h"

namespace orrery {

// As `merge` in value.h, for a `top` that is no longer needed. What inherits nothing is moved whole, so a list of many
// thousand links costs no copy.
void merge(Value& base, Value&& top);

}  // namespace orrery
