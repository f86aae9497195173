#pragma once

// The engine decides when each operation of each rank class starts. It follows the program's edges and streams, and
// leaves the time that an operation takes to its parts: compute, collectives, channels, remote memory and blocks.
//
// At each instant, everything that is due finishes first. Then ready operations start, in order of their place in the
// program. No choice depends on a rank's number, which is what lets one rank stand for its class.
//
// Two ranks run: a (compute), then b (an all-reduce of 2 ms, on its own stream) beside c (compute of 1 ms), then d.
//
//   ms       0   1   2   3   4   5   6
//   rank 0   | a | c |   .   .   | d |       Rank 0 starts b at 1 ms, and it waits for its peer.
//                |b waits|b flows|           It flows from 3 ms, when rank 1, a straggler, starts it too.
//   rank 1   |     a     | c |   | d |       d has both b and c for parents, so it starts at 5 ms on both.
//                        |b flows|

#include <span>

#include "core/progress.h"
#include "system/engine/accounting.h"
#include "system/listener.h"

namespace orrery::system {

// Runs every rank class to its end, and returns the number of events. Throws a DeadlockError if some cannot finish.
// A job with blocks must pass `can_collapse`, and have no listeners.
std::uint64_t run_engine(const PlacedJob& placed, const FoldedJob& folded, Accounting& accounting,
                         std::span<Listener* const> listeners, const Progress& progress, Warnings& warnings);

}  // namespace orrery::system
