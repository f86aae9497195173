#pragma once

#include <memory>
#include <vector>

#include "network/footprints.h"
#include "network/network.h"
#include "system/matching.h"
#include "system/settings.h"

namespace orrery::system {

struct PlacedGroup {
  Index communicator = no_index;  // none for a channel
  // One for a channel. At step fidelity, one for each traffic of a communicator.
  Index first_footprint = 0;
  Index footprint_count = 0;
  int tier = 0;  // the outermost that it spans
};

// A job on a cluster, with its kernels timed and its collectives matched, planned and routed.
struct PlacedJob {
  PlacedJob(const workload::Job& the_job, const Settings& the_settings, const network::Network& the_network,
            Warnings& warnings);

  // The group in the order that its algorithms see.
  void members_in_order(GroupId group, std::vector<Rank>& members) const;
  [[nodiscard]] NodeId node_of(Rank rank) const { return nodes[static_cast<Index>(rank)]; }
  [[nodiscard]] std::span<const network::Footprint> footprints_of(GroupId group) const {
    return std::span(footprints).subspan(groups[group].first_footprint, groups[group].footprint_count);
  }

  const workload::Job& job;
  const Settings& settings;
  const network::Network& network;
  Fidelity fidelity;
  std::array<bool, 2> orders_by_node{};  // for cluster groups, then subgroups

  std::vector<NodeId> nodes;                 // by rank
  std::vector<double> slowdowns;             // by rank
  std::vector<std::vector<Time>> durations;  // by program and task, for tasks that take a set time
  std::vector<ProgramCalls> calls;           // by program
  std::vector<Communicator> communicators;
  std::vector<PlacedGroup> groups;
  std::vector<network::Footprint> footprints;
  std::unique_ptr<network::Footprints> router;  // owns their loads, and routes single messages on demand
};

}  // namespace orrery::system
