#pragma once

namespace orrery {

// One place of a number that is written in mixed radix. With 8 accelerators to a node, the local rank is the digit
// {1, 8}; with 32 nodes to a rack, the node within its rack is {8, 32}.
struct Digit {
  int stride = 1;
  int size = 1;

  [[nodiscard]] constexpr int of(int number) const { return number / stride % size; }
  // The stride of the digit above.
  [[nodiscard]] constexpr int span() const { return stride * size; }
  // Whether the place of that stride is a part of this one.
  [[nodiscard]] constexpr bool covers(int other_stride) const {
    return stride <= other_stride && other_stride < span();
  }
  bool operator==(const Digit&) const = default;
};

}  // namespace orrery
