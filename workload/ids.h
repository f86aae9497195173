#pragma once

#include "core/ids.h"

namespace orrery {

// Within a program.
using TaskId = Id<struct TaskTag>;
using OpId = Id<struct OpTag>;
using StreamId = Id<struct StreamTag>;
using SlotId = Id<struct SlotTag>;
using BlockId = Id<struct BlockTag>;

// Within a job.
using ProgramId = Id<struct ProgramTag>;
using GroupId = Id<struct GroupTag>;
using GroupNameId = Id<struct GroupNameTag>;

}  // namespace orrery
