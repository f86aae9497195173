#include "network/fabric.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace orrery::network {
namespace {

struct Weights {
  double sends = 0;
  double receives = 0;

  void add(const Port& port) {
    sends += port.sends;
    receives += port.receives;
  }
};

}  // namespace

void check_pairwise_limit(std::size_t members) {
  constexpr std::int64_t most = 32'768;
  if (members <= most) return;
  throw InputError(
      fmt::format("an all-to-all among {} must be routed pair by pair on this network, and the limit for "
                  "that is {}. Use even routing, or an algorithm that works tier by tier.",
                  counted(static_cast<std::int64_t>(members), "accelerator"), with_commas(most)));
}

Time Fabric::spread(std::span<const Port> ports, Outlet out) const {
  check_pairwise_limit(ports.size());
  Time longest;
  for (const Port& from : ports) {
    for (const Port& to : ports) {
      const double weight = from.sends * to.receives;
      if (from.unit != to.unit && weight > 0) longest = std::max(longest, route(from.port, to.port, {weight}, out));
    }
  }
  return longest;
}

// A port in set A and unit U sends across A's border to everyone outside both: all - A - U + (A and U).
bool crossing_loads(std::span<const Port> ports, const std::function<int(int)>& set_of,
                    const std::function<void(int, double, double)>& add) {
  Weights all;
  std::vector<Weights> units;
  struct Entry {
    int set;
    std::size_t unit;
    const Port* port;
  };
  std::vector<Entry> entries;
  entries.reserve(ports.size());
  for (const Port& port : ports) {
    if (entries.empty() || entries.back().port->unit != port.unit) units.emplace_back();
    all.add(port);
    units.back().add(port);
    entries.push_back({set_of(port.port), units.size() - 1, &port});
  }
  if (!std::ranges::is_sorted(entries, {}, &Entry::set)) std::ranges::stable_sort(entries, {}, &Entry::set);

  const auto outside = [](double total, double inside) { return total - inside > 1e-9 * total ? total - inside : 0; };
  bool crossed = false;
  for (auto entry = entries.begin(); entry != entries.end();) {
    const int set = entry->set;
    Weights in_set;
    auto end = entry;
    for (; end != entries.end() && end->set == set; ++end) in_set.add(*end->port);
    double leaving = 0;
    double entering = 0;
    while (entry != end) {
      const std::size_t unit = entry->unit;
      Weights both;
      for (; entry != end && entry->unit == unit; ++entry) both.add(*entry->port);
      leaving += both.sends * outside(all.receives, in_set.receives + units[unit].receives - both.receives);
      entering += both.receives * outside(all.sends, in_set.sends + units[unit].sends - both.sends);
    }
    add(set, leaving, entering);
    crossed = crossed || leaving > 0;
  }
  return crossed;
}

void declare_link(Fields& fields, Link& link) {
  fields.required("bandwidth", link.bandwidth,
                  "The bandwidth in each direction of each cable: an accelerator's port, or a direct or listed link.",
                  positive);
  fields.optional("latency", link.latency, "The latency of each link that a message crosses.");
}

}  // namespace orrery::network
