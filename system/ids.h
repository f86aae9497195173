#pragma once

#include "workload/ids.h"

namespace orrery::system {

using CommunicatorId = Id<struct CommunicatorTag>;

// Within a folded job.
using RankClassId = Id<struct RankClassTag>;
using GroupClassId = Id<struct GroupClassTag>;

}  // namespace orrery::system
