#pragma once

#include "scenario/registry.h"

namespace orrery::study {

using scenario::Registry;

}  // namespace orrery::study
