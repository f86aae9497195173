#include "study/sharding/costs.h"

#include <algorithm>
#include <numeric>

#include "network/capacity.h"
#include "system/collectives/group_shape.h"

namespace orrery::study::sharding {
namespace {

// Seconds for each byte of a member's array, in a group of `size` ranks that lie `stride` apart.
struct GroupRates {
  double all_to_all;
  double reduce_scatter;  // the members in a domain share its ports

  GroupRates(const Ports& ports, int size, int stride) {
    const double local = std::clamp(ports.domain / stride, 1, size);
    const double leaving = 1 - local / size;
    all_to_all = std::max((1 - 1.0 / size) / ports.inner, leaving / ports.outer);
    reduce_scatter = std::max((1 - 1.0 / size) / ports.inner, leaving / local / ports.outer);
  }
};

}  // namespace

Ports::Ports(const Hardware& hardware) {
  const network::Topology& topology = *hardware.network.topology;
  const std::vector<network::Level>& levels = topology.levels();
  if (levels.empty()) return;
  std::vector<NodeId> nodes(static_cast<std::size_t>(std::min(hardware.accelerators, topology.accelerators())));
  std::iota(nodes.begin(), nodes.end(), 0);
  if (const auto& listed = hardware.system.placement.accelerators) nodes = *listed;
  std::ranges::sort(nodes);
  // On a grid, an all-to-all's messages cross several links, so a member's second link adds nothing.
  const auto port = [&](std::size_t index) {
    const auto level = static_cast<int>(index);
    const network::Capacity capacity =
        topology.capacity(nodes, level, {network::accelerators_in(levels, level), levels[index].size});
    const int links = capacity.wiring == network::Wiring::full ? std::max(1, capacity.links) : 1;
    return capacity.per_link().bytes_per_second * links;
  };
  domain = hardware.system.placement.per_domain.value_or(system::domain_size(levels));
  inner = port(0);
  outer = port(levels.size() - 1);
}

Costs::Costs(const Model& model, const Hardware& hardware, const MemoryTiers& tiers) : model_(model), tiers_(tiers) {
  const Settings& settings = model.settings;
  const Layout& layout = model.layout;
  const system::Device& device = hardware.system.device;
  constexpr double large = 1e12;
  per_looked_up_byte_ = system::kernel_seconds(device, {.kind = workload::KernelKind::lookup,
                                                        .bytes = large,
                                                        .efficiency = settings.software.lookup_efficiency}) /
                        large;

  const Ports ports(hardware);
  const int per_host = layout.ranks_per_host();
  const GroupRates group(ports, layout.size(), layout.stride());
  const double both_ways = element_bytes(settings.forward_exchange) + element_bytes(settings.backward_exchange);
  per_id_ = settings.overlap.index ? 0 : index_bytes * group.all_to_all;
  per_direct_ = both_ways * group.all_to_all;
  per_scattered_ = both_ways * group.reduce_scatter;
  per_host_scattered_ =
      both_ways * (GroupRates(ports, per_host, layout.stride()).reduce_scatter +
                   GroupRates(ports, layout.hosts(), layout.stride() * per_host).all_to_all / per_host);
  per_replicated_byte_ = 2 * GroupRates(ports, layout.accelerators, 1).reduce_scatter;
  per_synced_byte_ =
      2 * GroupRates(ports, layout.replicas, layout.replica_stride()).reduce_scatter / settings.sharding.sync_every;

  if (!settings.software.bottom_on_one_rank) return;
  for (const Layer& layer : model.dense.bottom) {
    for (const workload::Kernel& kernel : layer.forward) first_rank_ += system::kernel_seconds(device, kernel);
    for (const workload::Kernel& kernel : layer.backward) first_rank_ += system::kernel_seconds(device, kernel);
  }
}

double Costs::compute(const Load& load) const {
  const Software& software = model_.settings.software;
  return (load.lookup_bytes + load.update_bytes + load.replicated_update_bytes) * per_looked_up_byte_ +
         load.ids * software.id_time.seconds() + load.features * software.feature_time.seconds() +
         fetch_seconds(load, tiers_.links) + sync_seconds(model_, load, tiers_.links);
}

double Costs::wire(const Load& load) const {
  return load.received_ids * per_id_ + load.direct * per_direct_ + load.scattered * per_scattered_ +
         load.host_scattered * per_host_scattered_ + load.replicated_bytes * per_replicated_byte_ +
         sync(load.sharded_bytes);
}

double Costs::estimate(const std::vector<Load>& loads) const {
  double computing = compute(loads.front()) + first_rank_;
  Load most = loads.front();
  for (const Load& load : loads) {
    computing = std::max(computing, compute(load));
    for (double Load::*figure : {&Load::received_ids, &Load::direct, &Load::host_scattered, &Load::sharded_bytes})
      most.*figure = std::max(most.*figure, load.*figure);
  }
  return computing + wire(most);
}

}  // namespace orrery::study::sharding
