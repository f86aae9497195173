#pragma once

#include <memory>
#include <vector>

#include "network/footprints.h"
#include "network/network.h"
#include "system/matching.h"
#include "system/settings.h"

namespace orrery::system {

struct PlacedGroup {
  CommunicatorId communicator;  // none for a channel
  // One for a channel. At step fidelity, one for each traffic of a communicator.
  Index first_footprint = 0;
  Index footprint_count = 0;
  int tier = 0;  // the outermost that it spans
};

// A job on a cluster, with its kernels timed and its collectives matched, planned and routed.
struct PlacedJob {
  PlacedJob(const workload::Job& the_job, const Settings& the_settings, const network::Network& the_network,
            Warnings& warnings);

  // A plan's `call.order`, or a traffic's `order`, says which member each of its positions is.
  void members_in_order(GroupId group, MemberOrder order, std::vector<Rank>& members) const;
  void nodes_in_order(GroupId group, MemberOrder order, std::vector<NodeId>& places) const;
  [[nodiscard]] NodeId node_of(Rank rank) const { return nodes[static_cast<Index>(rank)]; }
  [[nodiscard]] std::span<const network::Footprint> footprints_of(GroupId group) const {
    return std::span(footprints).subspan(groups[group].first_footprint, groups[group].footprint_count);
  }

  const workload::Job& job;
  const Settings& settings;
  const network::Network& network;
  Fidelity fidelity;

  std::vector<NodeId> nodes;                              // by rank
  std::vector<double> slowdowns;                          // by rank
  IdVector<ProgramId, IdVector<TaskId, Time>> durations;  // of tasks that take a set time
  IdVector<ProgramId, ProgramCalls> calls;
  IdVector<CommunicatorId, Communicator> communicators;
  IdVector<GroupId, PlacedGroup> groups;
  std::vector<network::Footprint> footprints;
  std::unique_ptr<network::Footprints> router;  // owns their loads, and routes single messages on demand

 private:
  void match_groups(Warnings& warnings);
  void route_groups();
};

}  // namespace orrery::system
