#pragma once

// The least that communication can take: its time with the network to itself. Other traffic only slows it.

#include <span>
#include <vector>

#include "network/network.h"
#include "system/collectives/plan.h"
#include "system/settings.h"

namespace orrery::system {

// What a footprint's messages can do at best.
struct IdleRoute {
  Time latency;
  Bandwidth rate;
};

// `links` is the table that the footprint's loads are on.
IdleRoute idle_route(const network::Footprint& footprint, std::span<const network::Link> links,
                     network::LinkDetail detail);

double uncontended_seconds(IdleRoute way, double bytes, const Settings& settings);

// Whether a plan's members start together, when the last of them is ready, and end together. Where they do not, one
// that comes late may find most of its work done.
bool moves_in_step(const Plan& plan, Fidelity fidelity);

// From the last member's start, for a plan that moves in step. `routes` has one for each traffic of its communicator.
double uncontended_seconds(const Plan& plan, std::span<const IdleRoute> routes, const Settings& settings);

}  // namespace orrery::system
