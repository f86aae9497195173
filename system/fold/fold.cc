#include "system/fold/fold.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "system/fold/refine.h"

namespace orrery::system {
namespace {

bool has_symmetry(const PlacedJob& placed) {
  const auto imports = [](const Communicator& communicator) {
    return std::ranges::any_of(communicator.plans, [](const Plan& plan) { return plan.imported != nullptr; });
  };
  return placed.settings.fold && placed.network.backend.folds && placed.fidelity == Fidelity::step &&
         placed.settings.jitter == 0 && std::ranges::none_of(placed.communicators, imports);
}

// Ranks that share a first-in-first-out resource are served in order of rank, so no two of them are alike.
bool shares_a_queue(const workload::Program& program, const Settings& settings) {
  return settings.remote_memory && settings.remote_memory->shared_by != RemoteMemory::Sharing::accelerator &&
         std::ranges::any_of(program.tasks,
                             [](const workload::Task& task) { return task.kind == workload::TaskKind::remote_memory; });
}

// The vertices are the ranks, then the groups, then the links.
std::vector<std::uint64_t> colours(const PlacedJob& placed, std::span<const network::Link> links) {
  const workload::Job& job = placed.job;
  std::vector<bool> is_unique;
  for (const workload::Program& program : job.programs) is_unique.push_back(shares_a_queue(program, placed.settings));
  std::vector<std::uint64_t> all;
  all.reserve(job.program_of_rank.size() + job.groups.size() + links.size());
  for (Index rank = 0; rank < job.program_of_rank.size(); ++rank) {
    const Index program = job.program_of_rank[rank];
    all.push_back(hash_of(0, program, bits_of(placed.slowdowns[rank]), is_unique[program] ? rank : no_index));
  }
  for (const GroupId group : job.groups.ids()) {
    std::uint64_t colour = hash_of(1, placed.groups[group].communicator, placed.groups[group].tier);
    for (const network::Footprint& footprint : placed.footprints_of(group)) {
      colour = hash_of(colour ^ bits_of(footprint.rate.bytes_per_second), footprint.latency.ps);
    }
    all.push_back(colour);
  }
  for (const network::Link& link : links)
    all.push_back(hash_of(2 + link.tier, bits_of(link.bandwidth.bytes_per_second)));
  return all;
}

// Calls `visit(link, label)` for the links of a group's footprints. Neighbouring footprints often cross the same links
// in the same order, and then share one label.
template <class Visit>
void for_each_link(std::span<const network::Footprint> footprints, Visit visit) {
  using network::Load;
  for (std::size_t first = 0, last = 0; first < footprints.size(); first = last) {
    const std::span<const Load> loads = footprints[first].loads;
    while (++last < footprints.size() &&
           std::ranges::equal(loads, footprints[last].loads, {}, &Load::link, &Load::link)) {
    }
    for (std::size_t i = 0; i < loads.size(); ++i) {
      std::uint64_t label = scramble(first);
      for (std::size_t traffic = first; traffic < last; ++traffic)
        label = hash_of(label ^ std::uint64_t(footprints[traffic].loads[i].weight));
      visit(loads[i].link, static_cast<std::uint32_t>(label));
    }
  }
}

// A rank is joined to a group by its slot, and never by its position there, which would tell all members apart.
LabelledGraph incidence(const PlacedJob& placed, std::size_t links) {
  const workload::Job& job = placed.job;
  const auto first_group = static_cast<Index>(job.ranks());
  const auto first_link = static_cast<Index>(first_group + job.groups.size());
  const auto for_each_edge = [&](auto add) {
    for (Rank rank = 0; rank < job.ranks(); ++rank) {
      const std::span<const GroupId> slots = job.slots(rank);
      for (Index slot = 0; slot < slots.size(); ++slot) {
        if (slots[slot] != no_index) add(static_cast<Index>(rank), first_group + slots[slot], slot);
      }
    }
    for (const GroupId group : job.groups.ids()) {
      for_each_link(placed.footprints_of(group),
                    [&](Index link, std::uint32_t label) { add(first_group + group, first_link + link, label); });
    }
  };
  return {first_link + links, for_each_edge};
}

// One kind of vertex, with its classes numbered from 0.
struct Classes {
  std::vector<Index> of;
  std::vector<Index> representatives;
  std::vector<int> sizes;

  explicit Classes(std::span<const Index> classes) : of(classes.begin(), classes.end()) {
    for (Index vertex = 0; vertex < of.size(); ++vertex) {
      of[vertex] -= classes.front();
      if (of[vertex] == sizes.size()) {
        representatives.push_back(vertex);
        sizes.push_back(0);
      }
      ++sizes[of[vertex]];
    }
  }
};

std::vector<network::Load> folded_loads(std::span<const network::Load> loads, int groups, const Classes& links) {
  std::vector<network::Load> folded;
  std::unordered_map<Index, __int128> totals;
  for (const network::Load& load : loads) {
    const auto [total, is_new] = totals.try_emplace(links.of[load.link], 0);
    if (is_new) folded.push_back({total->first, 0});
    total->second += load.weight;
  }
  for (network::Load& load : folded)
    load.weight = static_cast<std::int64_t>(totals[load.link] * groups / links.sizes[load.link]);
  return folded;
}

}  // namespace

FoldedJob fold(const PlacedJob& placed) {
  const workload::Job& job = placed.job;
  FoldedJob folded;
  folded.is_folded = has_symmetry(placed);
  const bool has_loads = folded.is_folded && placed.network.backend.detail != network::LinkDetail::none;
  const std::span<const network::Link> all_links =
      has_loads ? placed.router->links() : std::span<const network::Link>();
  const std::size_t rank_count = job.program_of_rank.size();
  std::vector<Index> classes;
  if (folded.is_folded) {
    classes = refine(incidence(placed, all_links.size()), colours(placed, all_links));
  } else {
    classes.resize(rank_count + job.groups.size());
    std::iota(classes.begin(), classes.end(), 0);
  }
  const std::span<const Index> all = classes;
  Classes ranks(all.first(rank_count));
  const Classes groups(all.subspan(rank_count, job.groups.size()));
  const Classes links(all.last(all_links.size()));

  for (const Index link : links.representatives) folded.links.push_back(all_links[link]);
  for (std::size_t i = 0; i < groups.sizes.size(); ++i) {
    const GroupId group = GroupId::at(groups.representatives[i]);
    folded.groups.push_back({.representative = group,
                             .size = groups.sizes[i],
                             .communicator = CommunicatorId::at(Index{placed.groups[group].communicator}),
                             .tier = placed.groups[group].tier,
                             .memberships = 0,
                             .first_footprint = folded.footprints.size(),
                             .footprint_count = placed.footprints_of(group).size()});
    for (network::Footprint footprint : placed.footprints_of(group)) {
      if (has_loads) footprint.loads = folded.loads.emplace_back(folded_loads(footprint.loads, groups.sizes[i], links));
      folded.footprints.push_back(footprint);
    }
  }
  for (std::size_t i = 0; i < ranks.sizes.size(); ++i) {
    const auto rank = static_cast<Rank>(ranks.representatives[i]);
    folded.ranks.push_back({.representative = rank,
                            .size = ranks.sizes[i],
                            .program = job.program_index(rank),
                            .slowdown = placed.slowdowns[static_cast<Index>(rank)],
                            .node = placed.node_of(rank),
                            .first_membership = folded.group_of_membership.size()});
    for (const GroupId group : job.slots(rank)) {
      const GroupClassId group_class = group.exists() ? GroupClassId::at(groups.of[group]) : GroupClassId{};
      folded.group_of_membership.push_back(group_class);
      if (group_class.exists()) ++folded.groups[group_class].memberships;
    }
  }
  folded.class_of_rank = std::move(ranks.of);
  return folded;
}

}  // namespace orrery::system
