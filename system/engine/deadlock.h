#pragma once

#include <functional>
#include <string>

#include "system/engine/rank_state.h"
#include "system/listener.h"

namespace orrery::system {

// Follows the chain of who waits for whom, from the first rank that is stuck. `open_group` is a group class with an
// unfinished collective, which is the only clue if every rank has finished.
std::string describe_deadlock(const PlacedJob& placed, const FoldedJob& folded, Time now,
                              const std::function<OpState(OpRef)>& state_of, GroupClassId open_group);

}  // namespace orrery::system
