#include "system/placed_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text.h"

namespace orrery::system {
namespace {

using workload::GroupKind;
using workload::Task;

std::vector<double> rank_slowdowns(const Settings& settings, int ranks) {
  std::vector<double> slowdowns(static_cast<Index>(ranks), 1);
  for (std::size_t i = 0; i < settings.stragglers.size(); ++i) {
    for (const Rank rank : std::set(settings.stragglers[i].ranks.begin(), settings.stragglers[i].ranks.end())) {
      if (rank >= ranks) {
        throw SettingError(fmt::format("system.stragglers.{}.ranks", i),
                           fmt::format("names rank {}, but ranks go from 0 to {}.", rank, ranks - 1));
      }
      slowdowns[static_cast<Index>(rank)] *= settings.stragglers[i].slowdown;
    }
  }
  return slowdowns;
}

Time duration_of(const Task& task, const Settings& settings) {
  if (task.kind == workload::TaskKind::remote_memory && !task.recorded) {
    if (!settings.remote_memory) {
      throw SettingError(
          "system.remote_memory",
          fmt::format("is missing, but {} loads from or stores to remote memory.", in_quotes(task.name)));
    }
    return network::unloaded_time(settings.remote_memory->latency, task.bytes.real(), settings.remote_memory->bandwidth,
                                  settings.quantum);
  }
  double seconds = 0;
  for (const workload::Kernel& kernel : task.kernels) seconds += kernel_seconds(settings.device, kernel);
  return task.recorded.value_or(Time{}) + quantised(seconds, settings.quantum);
}

void warn_of_shape(const workload::Job& job, GroupId id, const GroupShape& shape,
                   std::span<const network::Level> levels, Warnings& warnings) {
  const std::string& name = job.name_of(id);
  if (shape.domains > 1 && std::ranges::find(job.local_groups, name) != job.local_groups.end()) {
    warnings.add(
        "group_straddles_domains",
        fmt::format(
            "The {} group of {} ranks straddles {} scale-up domains of {}, so its traffic crosses the slower tier.",
            name, shape.size, shape.domains, domain_size(levels)));
  }
  for (const GroupShape::Axis& axis : shape.axes) {
    if (axis.capacity.wiring == network::Wiring::switched || axis.dimension.size <= axis.capacity.units) continue;
    warnings.add(
        "group_fills_grid_unevenly",
        fmt::format("Group {} of {} does not fill whole rows of the grid, so its rings cannot use every axis at once, "
                    "and may be several times slower. Use a number of ranks that forms a box.",
                    in_quotes(name), shape.size));
  }
}

}  // namespace

PlacedJob::PlacedJob(const workload::Job& the_job, const Settings& the_settings, const network::Network& the_network,
                     Warnings& warnings)
    : job(the_job),
      settings(the_settings),
      network(the_network),
      fidelity(network.backend.detail == network::LinkDetail::path ? Fidelity::message : settings.fidelity),
      slowdowns(rank_slowdowns(settings, job.ranks())),
      router(std::make_unique<network::Footprints>(*network.topology, network.backend.detail)) {
  const std::vector<network::Level>& levels = network.topology->levels();
  nodes = place_ranks(settings.placement, job, domain_size(levels), static_cast<std::uint64_t>(settings.seed));
  if (std::ranges::max(nodes) >= network.topology->accelerators()) {
    throw SettingError("system.placement.per_domain",
                       "needs domains of a set size, but the first tier grows to fit. Give it a size.");
  }
  for (const workload::Program& program : job.programs) {
    calls.emplace_back(program);
    std::vector<Time>& times = durations.emplace_back(program.tasks.size());
    std::ranges::transform(program.tasks, times.begin(), [&](const Task& task) { return duration_of(task, settings); });
  }
  match_groups(warnings);
  route_groups();
}

void PlacedJob::match_groups(Warnings& warnings) {
  const network::Topology& topology = *network.topology;
  Planner planner(settings.collectives, topology, settings.quantum);
  Matcher matcher(job, calls, planner, warnings);
  groups.resize(job.groups.size());
  std::vector<Rank> members;
  std::vector<NodeId> places;
  for (const GroupId id : groups.ids()) {
    members_in_order(id, MemberOrder::by_node, members);
    places.resize(members.size());
    std::ranges::transform(members, places.begin(), [&](Rank rank) { return node_of(rank); });
    groups[id].tier = tier_between(places.front(), places.back(), topology.levels());
    if (job.groups[id].kind == GroupKind::channel) continue;
    const GroupShape shape = shape_of(places, topology);
    groups[id].communicator = matcher.match(id, members, shape);
    warn_of_shape(job, id, shape, topology.levels(), warnings);
  }
  communicators = matcher.take();
}

void PlacedJob::route_groups() {
  std::size_t count = 0;
  for (const PlacedGroup& group : groups)
    count += group.communicator.exists() ? communicators[group.communicator].traffic.size() : 1;
  footprints.reserve(count);
  std::vector<NodeId> places;
  for (const GroupId id : groups.ids()) {
    PlacedGroup& group = groups[id];
    group.first_footprint = static_cast<Index>(footprints.size());
    if (!group.communicator.exists()) {
      nodes_in_order(id, MemberOrder::listed, places);
      footprints.push_back(router->of(places[0], places[1]));
    } else if (fidelity == Fidelity::step) {
      std::optional<MemberOrder> order;
      for (const PlannedTraffic& traffic : communicators[group.communicator].traffic) {
        if (order != traffic.order) nodes_in_order(id, traffic.order, places);
        order = traffic.order;
        footprints.push_back(router->of(traffic.parts, places));
      }
    }
    group.footprint_count = static_cast<Index>(footprints.size()) - group.first_footprint;
  }
}

void PlacedJob::members_in_order(GroupId group, MemberOrder order, std::vector<Rank>& members) const {
  const workload::Group& listed = job.groups[group];
  members.resize(static_cast<Index>(listed.size));
  for (int i = 0; i < listed.size; ++i) members[static_cast<Index>(i)] = job.member(listed, i);
  if (order == MemberOrder::listed) return;
  const auto node = [&](Rank rank) { return node_of(rank); };
  if (!std::ranges::is_sorted(members, {}, node)) std::ranges::sort(members, {}, node);
}

void PlacedJob::nodes_in_order(GroupId group, MemberOrder order, std::vector<NodeId>& places) const {
  const workload::Group& listed = job.groups[group];
  places.resize(static_cast<Index>(listed.size));
  for (int i = 0; i < listed.size; ++i) places[static_cast<Index>(i)] = node_of(job.member(listed, i));
  if (order == MemberOrder::by_node && !std::ranges::is_sorted(places)) std::ranges::sort(places);
}

}  // namespace orrery::system
