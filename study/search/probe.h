#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "study/run/hardware.h"
#include "system/simulate.h"

namespace orrery::study {

class Probe;

// The hardware on which candidates are bounded.
struct Cluster : Hardware {
  Probe* probe = nullptr;
};

// What no simulation of a workload can beat, whatever the contention.
struct Bounds {
  Time step_time{};
  Bytes peak_memory{};
};

// Simulates one transfer with the network to itself. Other traffic can only slow it, so that is a lower bound which
// knows the real algorithm, routes and faults. An object serves one cluster, on many threads, and remembers its
// answers.
class Probe {
 public:
  // A collective of evenly spaced ranks or, with the kind `channel`, a message from the first of two to the second.
  struct Transfer {
    workload::Group group;
    workload::Collective collective;
    Bytes bytes;
  };

  // How long the group's first rank is busy with it, in a job whose ranks are numbered by `layout`. It is 0 where
  // members need not move in lock step, since one that comes late may then finish sooner.
  double seconds(const Cluster& cluster, const std::vector<workload::RankAxis>& layout, const Transfer& transfer);

 private:
  std::mutex mutex_;
  std::map<std::vector<std::int64_t>, double> known_;
};

}  // namespace orrery::study
