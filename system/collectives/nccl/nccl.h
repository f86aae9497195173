#pragma once

// A model of NCCL. Each collective is one pipelined step that takes, on an idle and healthy network,
//
//   latency + fill + the longest that any tier is busy.
//
// Its parts put the algorithm's bytes on links, so on a busy, thin or broken network it takes longer.

#include <memory>
#include <string>

#include "system/collectives/nccl/constants.h"
#include "system/collectives/schedule.h"

namespace orrery::system::nccl {

struct Choice {
  std::string name;  // such as "ring/ll128"
  Step step;
  double seconds;  // on an idle and healthy network
};

// The fastest way to carry out a request, which must hold the group's shape.
Choice choose(const Request& request, const Constants& constants);

// Its keys fill `constants`.
Algorithm algorithm(std::shared_ptr<Constants> constants);

}  // namespace orrery::system::nccl
