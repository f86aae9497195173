#pragma once

#include <string>
#include <vector>

#include "core/result.h"
#include "core/settings.h"
#include "network/topology.h"

namespace orrery::scenario {

// A scenario's `costs` section. Prices are in any one currency.
struct Costs {
  struct Component {
    double price = 0;
    double watts = 0;
  };
  struct Tier {
    std::string name;
    Bandwidth per;
    Component link;
    Component switch_box;
    int ports = 64;
  };

  Component accelerator;
  std::vector<Tier> tiers;
  double energy_price = 0;  // of a kilowatt-hour
  double years = 4;
};

void declare(Fields& fields, Costs& costs);

struct Bill {
  double price = 0;
  double watts = 0;
  double total = 0;  // the price, and the energy over the years

  [[nodiscard]] std::vector<Figure> figures() const;
};

// Counts what the topology holds, used or not. Links and switch ports are counted by bandwidth, in fractions.
Bill bill_for(const Costs& costs, const network::Topology& topology);

}  // namespace orrery::scenario
