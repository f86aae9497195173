#pragma once

#include <cstddef>
#include <span>

namespace orrery::system {

// Asks the processor for all of a short array at once. Where thousands of ranks take turns, each one's arrays have left
// the cache by its next, and reading them in order would wait for memory at every line.
template <class Item>
void prefetch(std::span<const Item> items) {
  constexpr std::size_t cache_line = 64;
  const std::span<const std::byte> bytes = std::as_bytes(items);
  for (std::size_t offset = 0; offset < bytes.size(); offset += cache_line) __builtin_prefetch(&bytes[offset]);
}

}  // namespace orrery::system
