#include "network/symmetry.h"

#include <algorithm>

namespace orrery::network {

void Symmetry::add(const Copies& copies, const FabricSymmetry& fabric) {
  const auto first_family = static_cast<Index>(families_.size());
  for (LinkFamily links : fabric.families) {
    links.block = std::min(links.block, copies.port.size) * copies.port.stride;
    links.rail.stride *= copies.port.stride;
    families_.push_back({links, copies.lane});
  }
  layers_.push_back({copies, first_family, static_cast<Index>(families_.size())});
  if (!fabric.ports_are_alike) pinned_.push_back(copies.port);
}

std::vector<int> Symmetry::boundaries() const {
  std::vector<int> strides;
  const auto add_digit = [&](Digit digit) { strides.insert(strides.end(), {digit.stride, digit.span()}); };
  for (const Layer& layer : layers_) {
    add_digit(layer.copies.port);
    add_digit(layer.copies.lane);
  }
  for (const Family& family : families_) {
    add_digit(family.links.rail);
    strides.push_back(family.links.block);
  }
  std::ranges::sort(strides);
  strides.erase(std::unique(strides.begin(), strides.end()), strides.end());
  return strides;
}

Symmetry::Site Symmetry::site_of(LinkId link) const {
  auto layer = layers_.rbegin();
  while (layer->copies.first_link > link) ++layer;
  const Copies& copies = layer->copies;
  const auto copy = static_cast<int>((link - copies.first_link) / copies.links_each);
  const LinkId in_copy = (link - copies.first_link) % copies.links_each;
  const NodeId corner = copy / copies.lane.size * copies.port.span() + copy % copies.lane.size * copies.lane.stride;

  Index family = layer->end_family - 1;
  while (families_[family].links.first_link > in_copy) --family;
  const LinkFamily& links = families_[family].links;
  const auto in_family = static_cast<int>(in_copy - links.first_link);
  const int set = in_family / links.links_per_set;
  return {.node = corner + set / links.rail.size * links.block + set % links.rail.size * links.rail.stride,
          .family = family,
          .which = static_cast<Index>(in_family % links.links_per_set)};
}

bool Symmetry::identifies(int stride, Index family) const {
  const auto& [links, lane] = families_[family];
  return stride >= links.block || links.rail.covers(stride) || lane.covers(stride);
}

}  // namespace orrery::network
