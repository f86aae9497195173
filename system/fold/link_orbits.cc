#include "system/fold/link_orbits.h"

#include <stdexcept>
#include <unordered_map>
#include <utility>

namespace orrery::system {
namespace {

// The lowest node whose values lie in the same cells. A site has 0 in the digits that do not identify it, and 0 stays
// 0.
NodeId lowest_like(NodeId node, std::span<const SymmetricDigit> digits) {
  NodeId lowest = node;
  for (const SymmetricDigit& digit : digits) {
    const int value = digit.value_at(node);
    lowest -= (value - digit.cell_of(value).lowest) * digit.of_node.stride;
  }
  return lowest;
}

std::uint64_t key_of(const network::Symmetry::Site& site) {
  constexpr int field_bits = 28;  // enough for any node, and for the links of one set
  const std::uint64_t kind = std::uint64_t{site.family} << field_bits | site.which;
  return kind << field_bits | static_cast<std::uint64_t>(site.node);
}

}  // namespace

LinkOrbits::LinkOrbits(const Orbits& orbits, const network::Footprints& router, const network::Topology& topology,
                       std::size_t loads)
    : router_(&router), is_trivial_(orbits.digits().empty()), digits_(orbits.digits().size()) {
  if (is_trivial_) return;
  const network::Symmetry& network = *topology.symmetry();
  std::unordered_map<std::uint64_t, Index> numbers(orbits.groups().size());
  orbit_of_link_.reserve(router.links().size());
  loads_.reserve(loads);
  // Links that are first used one after the other often belong to one node.
  NodeId node = 0;
  NodeId lowest = 0;
  for (std::size_t link = 0; link < router.links().size(); ++link) {
    network::Symmetry::Site site = network.site_of(router.link_ids()[link]);
    if (site.node != node) {
      node = site.node;
      lowest = lowest_like(node, orbits.digits());
    }
    site.node = lowest;
    const auto [number, is_new] = numbers.try_emplace(key_of(site), static_cast<Index>(orbits_.size()));
    orbit_of_link_.push_back(number->second);
    if (!is_new) continue;
    links_.push_back(router.links()[link]);
    add_orbit(network, site, orbits);
  }
  tallies_.resize(orbits_.size());
}

void LinkOrbits::add_orbit(const network::Symmetry& network, network::Symmetry::Site site, const Orbits& orbits) {
  Orbit& orbit = orbits_.emplace_back();
  for (std::size_t i = 0; i < digits_; ++i) {
    const SymmetricDigit& digit = orbits.digits()[i];
    const bool identifies = network.identifies(digit.of_node.stride, site.family);
    orbit.identifying[i] = identifies;
    cell_sizes_.push_back(identifies ? digit.cell_of(digit.value_at(site.node)).size : 1);
    orbit.size *= cell_sizes_.back();
  }
}

DigitSet LinkOrbits::condense(network::Footprint& footprint, DigitSet within_group) {
  DigitSet to_pin;
  if (is_trivial_ || footprint.loads.empty()) return to_pin;
  const std::size_t first = loads_.size();
  for (const network::Load& load : footprint.loads) {
    const Index orbit = orbit_of_link_[load.link];
    Tally& tally = tallies_[orbit];
    if (tally.links == 0) {
      tally.weight = load.weight;
      loads_.push_back({orbit, load.weight});
    }
    ++tally.links;
    tally.is_even = tally.is_even && load.weight == tally.weight;
  }
  footprint.loads = std::span(loads_).subspan(first);
  for (const network::Load& load : footprint.loads) {
    const Tally tally = std::exchange(tallies_[load.link], {});
    if (tally.is_even && tally.links == links_per_group(load.link, within_group)) continue;
    const DigitSet telling = orbits_[load.link].identifying & within_group;
    if (telling.none()) throw std::logic_error("a fabric's routes break the symmetry that it states");
    to_pin |= telling;
  }
  return to_pin;
}

int LinkOrbits::product_of_cells(Index orbit, DigitSet digits) const {
  int product = 1;
  for (std::size_t i = 0; digits.any(); ++i) {
    if (digits[0]) product *= cell_sizes_[orbit * digits_ + i];
    digits >>= 1;
  }
  return product;
}

}  // namespace orrery::system
