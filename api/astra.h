#pragma once

// The command `astra`. See commands.h.

#include "core/error.h"
#include "core/value.h"
#include "scenario/astra/astra.h"

namespace orrery::api {

using AstraFlags = scenario::astra::Flags;

// Checks the flags, and gives the scenario that means what ASTRA-sim's files mean.
Value translate_astra(const AstraFlags& flags, Warnings& warnings);

}  // namespace orrery::api
