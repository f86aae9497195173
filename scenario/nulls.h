#pragma once

#include "core/value.h"

namespace orrery::scenario {

// A null that found nothing to delete stays in a merged document, so that a misspelt key is caught. This drops those
// whose keys some kind has, since one template may serve several kinds.
void drop_known_nulls(Value& document);

// Whether it is null or holds one, at any depth. Few documents do, and the rest need no copy to drop them from.
bool holds_null(const Value& value);

}  // namespace orrery::scenario
