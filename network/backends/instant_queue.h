#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "core/ids.h"
#include "core/pool.h"
#include "core/units.h"

namespace orrery::network {

// Numbers in order of time, and at one time in no set order. Those of one instant mostly share an entry of the heap,
// so that a thousand flows that end together cost one sift.
class InstantQueue {
 public:
  void push(Time when, Index number) {
    const Index node = nodes_.take();
    nodes_[node] = {number, no_index};
    Instant& recent = recent_[slot_of(when)];
    if (recent.when == when && recent.node != no_index) {
      nodes_[recent.node].next = node;
    } else {
      heap_.push_back({when, node});
      std::push_heap(heap_.begin(), heap_.end(), Later{});
    }
    recent = {when, node};
  }

  Index pop() {
    Instant& first = heap_.front();
    const Node node = nodes_[first.node];
    nodes_.release(first.node);
    if (node.next != no_index) {
      first.node = node.next;
      return node.number;
    }
    if (Instant& recent = recent_[slot_of(first.when)]; recent.node == first.node) recent.node = no_index;
    std::pop_heap(heap_.begin(), heap_.end(), Later{});
    heap_.pop_back();
    return node.number;
  }

  [[nodiscard]] Index peek() const { return nodes_[heap_.front().node].number; }
  [[nodiscard]] Time next() const { return heap_.empty() ? Time::never() : heap_.front().when; }
  [[nodiscard]] bool empty() const { return heap_.empty(); }

 private:
  static constexpr int slot_bits = 8;

  struct Node {
    Index number;
    Index next;
  };
  struct Instant {
    Time when;
    Index node = no_index;
  };
  struct Later {
    bool operator()(const Instant& a, const Instant& b) const { return a.when.ps > b.when.ps; }
  };

  // Fibonacci hashing.
  static std::size_t slot_of(Time when) {
    return static_cast<std::uint64_t>(when.ps) * 0x9e3779b97f4a7c15ULL >> (64 - slot_bits);
  }

  std::vector<Instant> heap_;                     // each with the first node of its list
  std::array<Instant, 1 << slot_bits> recent_{};  // each with the last
  Pool<Node> nodes_;
};

}  // namespace orrery::network
