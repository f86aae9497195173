#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace orrery {

// These three are plain numbers: users write them in scenarios, and topologies route by arithmetic on them.
using Rank = std::int32_t;     // a process of the job
using NodeId = std::int32_t;   // an accelerator's place in the network
using LinkId = std::uint32_t;  // one direction of a link

using Index = std::uint32_t;  // a place in an array that is local to one part of the program
inline constexpr Index no_index = std::numeric_limits<Index>::max();

inline constexpr int max_accelerators = 1 << 22;

// Names one thing of a kind, such as an operation or a group, or by default none. It reads as a number, but no number
// and no id of another kind turns into it unasked:
//
//   using TaskId = Id<struct TaskTag>;
template <class Tag>
class Id {
 public:
  constexpr Id() = default;
  template <std::integral Integer>
  static constexpr Id at(Integer number) {
    Id id;
    id.number_ = static_cast<Index>(number);
    return id;
  }

  [[nodiscard]] constexpr bool exists() const { return number_ != no_index; }
  [[nodiscard]] constexpr Index number() const { return number_; }
  constexpr operator Index() const { return number_; }
  constexpr void operator++() { ++number_; }
  explicit operator bool() const = delete;  // 0 is an id like any other

 private:
  Index number_ = no_index;
};

template <class Tag, class OtherTag>
requires(!std::same_as<Tag, OtherTag>) bool operator==(Id<Tag>, Id<OtherTag>) = delete;

// The first `count` ids of a kind, for a range-based loop.
template <class Key>
struct IdRange {
  struct Iterator {
    Index number;

    Key operator*() const { return Key::at(number); }
    void operator++() { ++number; }
    bool operator==(const Iterator&) const = default;
  };

  std::size_t count;

  [[nodiscard]] Iterator begin() const { return {0}; }
  [[nodiscard]] Iterator end() const { return {static_cast<Index>(count)}; }
};

// A vector that only one kind of id can index.
template <class Key, class Item>
class IdVector : public std::vector<Item> {
 public:
  using std::vector<Item>::vector;

  Item& operator[](Key id) { return std::vector<Item>::operator[](id.number()); }
  const Item& operator[](Key id) const { return std::vector<Item>::operator[](id.number()); }

  Key add(Item item) {
    this->push_back(std::move(item));
    return Key::at(this->size() - 1);
  }
  [[nodiscard]] IdRange<Key> ids() const { return {this->size()}; }
};

}  // namespace orrery
