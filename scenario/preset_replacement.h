#pragma once

#include "core/value.h"
#include "scenario/presets.h"

namespace orrery::scenario {

// Makes room for a preset, by taking out what earlier presets of its folder set. Merging alone would leave a hybrid: an
// A100 laid over an H100 would keep the H100's fp8. A cluster that is displaced takes its device and library with it.
void remove_presets_replaced_by(Value& document, const Preset& newcomer);

}  // namespace orrery::scenario
