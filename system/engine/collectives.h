#pragma once

#include <optional>
#include <vector>

#include "core/pool.h"
#include "system/engine/chunk_queues.h"
#include "system/engine/imported_runs.h"
#include "system/engine/message_steps.h"

namespace orrery::system {

// Carries out collectives. The first member to start one gives it the group's next sequence number, and the others
// must start theirs in that order. An actor takes a collective's chunks through the queues: the whole group at step
// fidelity, each member at message fidelity.
class Collectives {
 public:
  explicit Collectives(EngineContext context);

  // `call` is the collective's place in program order within the group.
  [[nodiscard]] bool may_start(std::size_t membership, Index call) const;
  void start(OpRef op, std::size_t membership, Index call);
  // Carries out a plan for a group whose members are all in a block, and then calls `on_end` with the group.
  void run_for_block(GroupClassId group, const Plan& plan, Clock::Handler on_end);
  // Starts the chunks that can. Called once all the instant's operations have started.
  void dispatch() {
    if (queues_.has_work()) queues_.dispatch(begin_phase_);
  }

  // What one step of a plan asks of the network, at step fidelity.
  [[nodiscard]] network::Transfer transfer_of(GroupClassId group, const Plan& plan, const PlannedStep& step) const;
  // A group with a collective that some member began and another never did, if there is one.
  [[nodiscard]] GroupClassId unfinished_group() const;

 private:
  struct Issued {
    Index call;
    Index run;
  };
  struct Group {
    const Communicator* communicator = nullptr;
    std::vector<Issued> issued;  // by sequence number
    Index first_queue = 0;
    int memberships = 0;
    int open_runs = 0;
  };
  struct Membership {
    Index next_sequence = 0;
    // Its positions in the group, if members may move on their own.
    Index listed = 0;
    Index by_node = 0;
  };
  struct Run {
    GroupClassId group;
    Index sequence = 0;
    const Plan* plan = nullptr;
    bool by_member = false;
    std::vector<OpRef> ops;                // by position if it runs by member, else in order of arrival
    std::optional<Clock::Handler> on_end;  // in place of those, for a block
    int arrived = 0;
    int finished = 0;
    std::vector<Index> chunks_left;  // by actor
    std::vector<Index> passes;       // by visit; for an imported algorithm, its one run
  };
  struct Chunk {
    Index run;
    Index actor;   // a position in the plan's order
    Index queues;  // which of the group's sets of queues it waits in
    Index visit;
    Index step;
  };

  void find_positions(GroupId group);
  Index open(GroupClassId group, const Plan& plan);
  void launch(Index index, Index actor, Index queues);
  void enqueue(Index index);
  void begin_phase(Index index);
  void next_step(Index index);
  void end_phase(Index index);
  void finish(Index index, Index actor);
  [[nodiscard]] Index queue_of(const Chunk& chunk) const;
  [[nodiscard]] int priority_of(const Plan& plan) const;

  EngineContext context_;
  const CollectiveSettings& settings_;
  ChunkQueues queues_;
  MessageSteps message_steps_;
  ImportedRuns imported_runs_;
  Clock::Handler on_step_end_;
  Clock::Handler on_fixed_end_;
  std::function<void(Index)> begin_phase_ = [this](Index chunk) { begin_phase(chunk); };
  IdVector<GroupClassId, Group> groups_;
  std::vector<Membership> memberships_;
  Pool<Run> runs_;
  Pool<Chunk> chunks_;
};

}  // namespace orrery::system
