#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace orrery {

// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
constexpr std::uint64_t scramble(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15ULL;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

// A hash so far, and more integers to take into it.
constexpr std::uint64_t hash_onto(std::uint64_t hash) { return hash; }
template <class Integer, class... Rest>
constexpr std::uint64_t hash_onto(std::uint64_t hash, Integer next, Rest... rest) {
  return hash_onto(scramble(hash ^ static_cast<std::uint64_t>(next)), rest...);
}

// A hash of integers, in order. It is the same on every platform, so it also serves as seeded randomness.
template <class... Integers>
constexpr std::uint64_t hash_of(Integers... values) {
  return hash_onto(0, values...);
}

// A number in (0, 1) from a hash.
constexpr double unit_interval(std::uint64_t hash) { return (static_cast<double>(hash >> 12) + 0.5) * 0x1p-52; }

inline std::uint64_t bits_of(double value) { return std::bit_cast<std::uint64_t>(value); }

struct SequenceHash {
  template <class Integer>
  std::size_t operator()(const std::vector<Integer>& values) const {
    std::uint64_t hash = values.size();
    for (const Integer value : values) hash = std::rotl(hash * 0x9e3779b97f4a7c15ULL, 29) ^ std::uint64_t(value);
    return scramble(hash);
  }
};

}  // namespace orrery
