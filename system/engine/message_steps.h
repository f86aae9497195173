#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "core/pool.h"
#include "system/engine/context.h"

namespace orrery::system {

// Runs phases at message fidelity. A member goes on to its next round once it has received this round's messages and
// its own have arrived.
class MessageSteps {
 public:
  // `done(owner)` is called when a member has been through all the steps.
  MessageSteps(EngineContext context, std::function<void(Index)> done);

  // Returns a pass of a group through a phase, which lasts until every member has joined it and is done.
  Index open(GroupId group, const Phase& phase, int priority);
  void join(Index pass, Index member, Index owner);

 private:
  struct Wire {
    Index peer;
    network::Footprint footprint;
  };
  // One traffic of one group.
  struct PairRoutes {
    std::vector<std::vector<Wire>> out;
    std::vector<int> in;
    std::vector<std::vector<std::pair<Wire, Index>>> back;  // for handshakes: the way to a sender, and its wire's index
  };
  struct Member {
    Index owner = no_index;
    Index step = 0;
    std::int64_t repeats = 0;
    Index round = 0;
    int pending = 0;
    bool in_round = false;
  };
  // What reached a member before it began the round.
  struct Early {
    int messages = 0;
    std::vector<Index> cleared_wires;
  };
  struct PhaseRun {
    const Phase* phase = nullptr;
    int priority = 0;
    std::vector<const PairRoutes*> wirings;  // by step
    std::vector<Member> members;
    std::unordered_map<std::uint64_t, Early> early;  // by (member, round)
    std::size_t done = 0;
  };
  struct Message {
    Index pass;
    Index from;
    Index to;
    Index round;
    Index cleared_wire;  // no_index for data
  };

  const PairRoutes& wiring(GroupId group, Index traffic);
  void begin_round(Index index, Index member);
  void end_round(Index index, Index member);
  void post(Message message, const network::Transfer& transfer);
  void send(Index index, Index member, Index wire);
  void deliver(Message message);

  EngineContext context_;
  std::function<void(Index)> done_;
  Clock::Handler on_delivery_;
  Clock::Handler on_pause_end_;
  std::unordered_map<std::uint64_t, PairRoutes> wirings_;

  Pool<PhaseRun> passes_;
  Pool<Message> messages_;
};

}  // namespace orrery::system
