#pragma once

#include "core/progress.h"
#include "core/results/search_result.h"
#include "study/registry.h"

namespace orrery::study {

// Branch and bound over a scenario's `search` section; a scenario without one is searched as for `search: {}`.
// It gives what simulating every candidate would, on any number of threads. `threads` and `progress` are as in
// core/parallel.h. Throws an InputError if no candidate is valid.
SearchResult search(Value document, int threads = 0, const Progress& progress = {},
                    const Registry& registry = Registry::built_in());

}  // namespace orrery::study
