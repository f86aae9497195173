#include "scenario/costs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace orrery::scenario {
namespace {

constexpr double hours_in_a_year = 365.25 * 24;
constexpr Range amount{0, 1e12};

void declare(Fields& fields, Costs::Part& part) {
  fields.optional("price", part.price, "Of one.", amount);
  fields.optional("watts", part.watts, "What one draws.", amount);
}

// In bytes a second, one way.
struct Capacity {
  double links = 0;
  double switch_ports = 0;
};

std::vector<Capacity> capacities(const network::Topology& topology) {
  std::vector<Capacity> by_tier(topology.tier_names().size());
  for (LinkId id = 0; id < topology.link_count(); ++id) {
    const network::Ends ends = topology.ends(id);
    if (ends.from == ends.to) continue;
    const network::Link link = topology.link(id);
    Capacity& tier = by_tier[static_cast<std::size_t>(link.tier)];
    tier.links += link.bandwidth.bytes_per_second / 2;  // a cable is both directions
    if (ends.from >= topology.accelerators()) tier.switch_ports += link.bandwidth.bytes_per_second;
  }
  return by_tier;
}

}  // namespace

void declare(Fields& fields, Costs& costs) {
  fields.section("accelerator", "With its share of the server.",
                 [&](Fields& keys) { declare(keys, costs.accelerator); });
  fields.list("tiers", "A tier that is left out costs nothing.", [&](Fields& entry) {
    Costs::Tier& tier = costs.tiers.emplace_back();
    entry.required("name", tier.name, "As in `network.tiers`.");
    entry.required("per", tier.per, "The bandwidth of one link and of one switch port, each way.", {1});
    entry.section("link", "A cable with both its ends.", [&](Fields& keys) { declare(keys, tier.link); });
    entry.section("switch", "A switch.", [&](Fields& keys) {
      declare(keys, tier.switch_box);
      keys.optional("ports", tier.ports, "How many it has.", positive);
    });
  });
  fields.optional("energy_price", costs.energy_price, "Of a kilowatt-hour.", amount);
  fields.optional("years", costs.years, "For how long energy is paid.", {0, 100});
}

std::vector<Figure> Bill::figures() const {
  return {{"cost.total", total, "Cost", total < 1e18 ? with_commas(std::llround(total)) : fmt::format("{:.4g}", total)},
          {"cost.price", price},
          {"cost.watts", watts, "Power", fmt::format("{:.1f} kW", watts / 1e3)}};
}

Bill bill_for(const Costs& costs, const network::Topology& topology) {
  Bill bill;
  const auto add = [&](const Costs::Part& part, double count) {
    bill.price += count * part.price;
    bill.watts += count * part.watts;
  };
  add(costs.accelerator, topology.accelerators());
  const std::vector<std::string>& names = topology.tier_names();
  const std::vector<Capacity> by_tier = capacities(topology);
  for (const Costs::Tier& tier : costs.tiers) {
    const auto name = std::ranges::find(names, tier.name);
    if (name == names.end()) {
      throw SettingError("costs.tiers." + tier.name,
                         names.empty() ? "names a tier, but the network has none."
                                       : fmt::format("is no tier of the network. Use {}.", alternatives(names)));
    }
    const Capacity& capacity = by_tier[static_cast<std::size_t>(name - names.begin())];
    add(tier.link, capacity.links / tier.per.bytes_per_second);
    add(tier.switch_box, capacity.switch_ports / tier.per.bytes_per_second / tier.ports);
  }
  // To the hundredth, so that rounding in the sums does not part designs that cost the same.
  const auto cents = [](double value) { return std::round(value * 100) / 100; };
  const double energy = bill.watts / 1e3 * hours_in_a_year * costs.years * costs.energy_price;
  return {cents(bill.price), cents(bill.watts), cents(bill.price + energy)};
}

}  // namespace orrery::scenario
