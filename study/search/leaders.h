#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/units.h"

namespace orrery::study {

// The fastest few candidates so far, and the front of time against cost. Neither depends on the order of entry.
class Leaders {
 public:
  struct Entry {
    Time time;
    std::optional<double> cost;
    std::uint64_t candidate;  // the lower wins a tie

    auto operator<=>(const Entry&) const = default;
  };

  explicit Leaders(std::size_t keep) : keep_(keep) {}

  [[nodiscard]] bool is_full() const { return best_.size() == keep_; }
  // Whether this entry would be in neither list, now or later. Then neither would a slower one.
  [[nodiscard]] bool rule_out(const Entry& entry) const {
    return is_full() && best_.back() < entry && !reaches_front(entry);
  }

  void add(const Entry& entry) {
    best_.insert(std::upper_bound(best_.begin(), best_.end(), entry), entry);
    if (best_.size() > keep_) best_.pop_back();
    if (!reaches_front(entry)) return;
    std::erase_if(front_, [&](const Entry& other) { return beats(entry, other); });
    front_.insert(std::upper_bound(front_.begin(), front_.end(), entry), entry);
  }

  // Each has the fastest first.
  [[nodiscard]] const std::vector<Entry>& best() const { return best_; }
  [[nodiscard]] const std::vector<Entry>& front() const { return front_; }

 private:
  static bool beats(const Entry& a, const Entry& b) { return a < b && a.cost <= b.cost; }
  [[nodiscard]] bool reaches_front(const Entry& entry) const {
    return entry.cost && std::ranges::none_of(front_, [&](const Entry& other) { return beats(other, entry); });
  }

  std::size_t keep_;
  std::vector<Entry> best_;
  std::vector<Entry> front_;
};

}  // namespace orrery::study
