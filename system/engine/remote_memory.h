#pragma once

#include <unordered_map>
#include <vector>

#include "system/engine/context.h"

namespace orrery::system {

// Loads and stores. Each unit of remote memory serves one at a time, and those that come together go in order of rank.
class RemoteAccesses {
 public:
  explicit RemoteAccesses(EngineContext context);

  void request(OpRef op, Time duration) { requests_.push_back({op, duration}); }
  // Queues the requests at their units. Called once all the instant's operations have started.
  void dispatch() {
    if (!requests_.empty()) queue_requests();
  }

 private:
  struct Request {
    OpRef op;
    Time duration;
  };

  void queue_requests();
  [[nodiscard]] NodeId unit_of(RankClassId rank) const;

  EngineContext context_;
  Clock::Handler on_end_;
  std::vector<Request> requests_;
  std::unordered_map<NodeId, Time> free_at_;  // by unit
};

}  // namespace orrery::system
