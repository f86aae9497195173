#pragma once

#include <vector>

#include "system/engine/context.h"
#include "system/engine/match_queue.h"

namespace orrery::system {

// Sends and receives. A send ends when its message arrives, whether or not the receive has been posted.
class Channels {
 public:
  explicit Channels(EngineContext context);

  void send(OpRef op, GroupClassId channel);
  // A receive whose message is already there ends in this call if it may, and otherwise later in the same instant.
  void receive(OpRef op, GroupClassId channel, bool may_finish_at_once);

  void warn_of_mismatches(Warnings& warnings) const;

 private:
  struct Channel {
    MatchQueue queue;
    RankClassId sender;
    RankClassId receiver;
    const network::Footprint* route = nullptr;
    // The first message whose ends disagree on its size.
    const workload::Task* odd_send = nullptr;
    const workload::Task* odd_receive = nullptr;
  };

  [[nodiscard]] const workload::Task& task_of(RankClassId rank, OpId op) const;
  void compare_sizes(Channel& channel, const MatchQueue::Message& message) const;
  void clear_to_send(GroupClassId id, Index number);
  void depart(GroupClassId id, Index number);
  void arrive(GroupClassId id, Index number);

  EngineContext context_;
  Clock::Handler on_arrival_;
  Clock::Handler on_clear_to_send_;
  Clock::Handler on_found_;
  IdVector<GroupClassId, Channel> channels_;
};

}  // namespace orrery::system
