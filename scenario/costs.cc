#include "scenario/costs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace orrery::scenario {
namespace {

constexpr double hours_in_a_year = 365.25 * 24;
constexpr Range price_range{0, 1e12};

// `noun` names it in the help.
void declare(Fields& fields, Costs::Component& component, const std::string& noun) {
  fields.optional("price", component.price, "The price of one " + noun + ".", price_range);
  fields.optional("watts", component.watts, "The power that one " + noun + " draws.", price_range);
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
  fields.section("accelerator", "What an accelerator costs, with its share of the server.",
                 [&](Fields& keys) { declare(keys, costs.accelerator, "accelerator"); });
  fields.list("tiers", "What each tier's cables and switches cost. A tier that is left out costs nothing.",
              [&](Fields& entry) {
                Costs::Tier& tier = costs.tiers.emplace_back();
                entry.required("name", tier.name, "The tier's name, as in `network.tiers`.");
                entry.required("per", tier.per, "The bandwidth of one link and of one switch port, each way.", {1});
                entry.section("link", "What a cable costs, with both its ends.",
                              [&](Fields& keys) { declare(keys, tier.link, "cable"); });
                entry.section("switch", "What a switch of this tier costs.", [&](Fields& keys) {
                  declare(keys, tier.switch_box, "switch");
                  keys.optional("ports", tier.ports, "How many ports one switch has.", positive);
                });
              });
  fields.optional("energy_price", costs.energy_price, "The price of a kilowatt-hour.", price_range);
  fields.optional("years", costs.years, "The years of energy that the total cost includes.", {0, 100});
}

std::vector<Figure> Bill::figures() const {
  return {{"cost.total", total, "Cost", total < 1e18 ? with_commas(std::llround(total)) : fmt::format("{:.4g}", total)},
          {"cost.price", price},
          {"cost.watts", watts, "Power", fmt::format("{:.1f} kW", watts / 1e3)}};
}

Bill bill_for(const Costs& costs, const network::Topology& topology) {
  Bill bill;
  const auto add = [&](const Costs::Component& component, double count) {
    bill.price += count * component.price;
    bill.watts += count * component.watts;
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
