#pragma once

#include <atomic>
#include <optional>

#include "core/results/search_result.h"
#include "study/registry.h"
#include "study/run/watch.h"

namespace orrery::study {

// Either of these ends a search early, with the best so far.
struct SearchLimits {
  std::optional<Time> time{};
  const std::atomic<bool>* interrupted = nullptr;
};

// Branch and bound over a scenario's `search` section; a scenario without one is searched as for `search: {}`.
// It gives what simulating every candidate would, on any number of threads, which are as in core/parallel.h.
// Throws an InputError if no candidate is valid, and Stopped if the watch asks for that.
SearchResult search(Value document, int threads = 0, const Watch& watch = {},
                    const Registry& registry = Registry::built_in(), const SearchLimits& limits = {});

}  // namespace orrery::study
