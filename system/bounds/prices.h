#pragma once

#include <map>
#include <memory>

#include "network/network.h"
#include "system/settings.h"
#include "workload/outline.h"

namespace orrery::system {

// Prices a generator's outline with the very kernel model, planner and routes that a simulation would use. It serves
// one thread, remembers its answers, and refers to its arguments.
class Prices final : public workload::DevicePrices {
 public:
  // Throws a SettingError if no job of so many ranks could be placed.
  Prices(int ranks, const Settings& settings, const network::Network& network);
  Prices(const Prices&) = delete;
  Prices& operator=(const Prices&) = delete;
  ~Prices() override;

  [[nodiscard]] double seconds(const workload::Kernel& kernel) const override;
  [[nodiscard]] double overlap_loss() const override;
  [[nodiscard]] double slowdown(Rank rank) const override;
  [[nodiscard]] double least_slowdown() const override { return least_slowdown_; }
  [[nodiscard]] std::optional<Rank> straggler() const override { return straggler_; }

  // For a job whose ranks are numbered by `axes`. They last as long as this object. `order` replaces the placement's.
  std::unique_ptr<workload::NetworkPrices> placed(const std::vector<workload::RankAxis>& axes,
                                                  const std::optional<std::vector<std::string>>& order);

 private:
  class Routes;
  class Placed;

  int ranks_;
  const Settings& settings_;
  const network::Network& network_;
  std::map<Rank, double> slowdowns_;
  double least_slowdown_ = 1;
  std::optional<Rank> straggler_;
  std::unique_ptr<Routes> routes_;
};

}  // namespace orrery::system
