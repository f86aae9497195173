#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "core/pool.h"
#include "system/engine/context.h"
#include "system/engine/match_queue.h"

namespace orrery::system {

// Runs imported algorithms, message by message. Each operation starts as soon as its parents have finished.
class ImportedRuns {
 public:
  // `done(owner, member)` is called when a member has finished all its operations.
  ImportedRuns(EngineContext context, std::function<void(Index, Index)> done);

  // Returns a run, which lasts until every member has joined it and is done.
  Index open(GroupId group, const Plan& plan, int priority, Index owner);
  void join(Index run, Index member);

 private:
  struct Run {
    const workload::Job* job = nullptr;
    double bytes_per_unit = 1;
    int priority = 0;
    Index owner = 0;
    std::vector<Rank> ranks;
    std::vector<IdVector<OpId, Index>> waiting;  // by member: each operation's parents that have not finished
    std::vector<std::size_t> left;               // by member, with one more for having joined
    IdVector<GroupId, MatchQueue> channels;
    std::size_t done = 0;
  };
  struct MemberOp {
    Index member;
    OpId op;  // none for a member that has just joined
  };
  struct Event {
    Index run;
    MemberOp op;
    Index message = no_index;  // for a send
  };

  void after(Time delay, Event event);
  void start(Index index, MemberOp op);
  void handle(Event event);
  void finish(Index index, MemberOp op);
  const network::Footprint& route(Rank from, Rank to);

  EngineContext context_;
  std::function<void(Index, Index)> done_;
  Clock::Handler on_event_;
  Pool<Run> runs_;
  Pool<Event> events_;
  std::unordered_map<std::uint64_t, network::Footprint> routes_;
};

}  // namespace orrery::system
