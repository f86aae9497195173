#include "network/network.h"

#include <algorithm>

namespace orrery::network {
namespace {

void declare_tier(Fields& fields, Tier& tier, const std::vector<TierKind>& kinds) {
  fields.optional("name", tier.name, "The name by which overlays, faults and results know the tier.");
  fields.optional("size", tier.size,
                  "How many units of the tier below the tier joins. The last tier may leave it out, and grows to fit.",
                  {1, max_accelerators});
  fields.optional("accelerators_per_port", tier.accelerators_per_port,
                  "How many accelerators share one of the tier's ports, such as a NIC.", positive);
  std::vector<Fields::Variant> variants;
  variants.reserve(kinds.size());
  for (const TierKind& kind : kinds) {
    const auto declare_kind = [&](Fields& keys) {
      tier.shape = kind.make();
      tier.shape->declare(keys);
    };
    variants.push_back({kind.name, declare_kind});
  }
  fields.kinds("How the tier is wired.", variants);
}

}  // namespace

void declare(Fields& fields, Settings& settings, const std::vector<BackendKind>& backends,
             const std::vector<TierKind>& tier_kinds) {
  std::vector<std::string> names(backends.size());
  std::ranges::transform(backends, names.begin(), &BackendKind::name);
  std::string backend = "flow";
  fields.word("backend", backend, names, "The model of what moving bytes costs.");
  settings.backend = *std::ranges::find(backends, backend, &BackendKind::name);
  settings.routing.single_path = settings.backend.detail == LinkDetail::path;
  if (settings.backend.declare) {
    fields.section(backend, "The backend's own keys.",
                   [&](Fields& keys) { settings.make_backend = settings.backend.declare(keys); });
  }

  fields.list("tiers", "The network's tiers, innermost first.", [&](Fields& entry) {
    Tier& tier = settings.tiers.emplace_back();
    tier.name = "tier" + std::to_string(settings.tiers.size() - 1);
    declare_tier(entry, tier, tier_kinds);
  });
  fields.choice("routing", settings.routing.ecmp, {"even", "ecmp"},
                "Load spreads evenly over equal paths, or each pair of accelerators takes one of them, by a hash.");
  std::int64_t seed = 0;
  fields.optional("seed", seed, "The seed of the hash by which `ecmp` routing picks paths.");
  settings.routing.seed = static_cast<std::uint64_t>(seed) << 16;
  fields.list("faults", "Links that have lost some or all of their bandwidth.",
              [&](Fields& entry) { declare(entry, settings.faults.emplace_back()); });
}

Network build(const Settings& settings, int accelerators) {
  auto healthy = std::make_unique<TieredTopology>(settings.tiers, accelerators, settings.routing);
  std::vector<int> sizes = healthy->tier_sizes();
  Network network{with_faults(std::move(healthy), settings.faults, settings.routing), std::move(sizes),
                  settings.backend};
  if (settings.make_backend) {
    network.backend.make = [make = settings.make_backend, topology = network.topology.get()](
                               const std::vector<Link>& links, Time quantum) {
      return make({links, quantum, *topology});
    };
  }
  return network;
}

}  // namespace orrery::network
