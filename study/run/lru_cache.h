#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "core/units.h"

namespace orrery::study {

// Keeps a few items that are costly to make. It is safe on many threads, and those that want the same item wait for
// the first. Past its budget, it drops the items that were used longest ago.
template <class Key, class Item>
class LruCache {
 public:
  explicit LruCache(Bytes budget) : budget_(budget) {}

  // `make()` gives the item if it is not there, and `bytes_of(item)` the memory that it and its key hold.
  template <class Make, class Measure>
  std::shared_ptr<const Item> get(Key key, const Make& make, const Measure& bytes_of) {
    const std::shared_ptr<Entry> entry = entry_for(std::move(key));
    const std::scoped_lock lock(entry->making);
    if (!entry->item) {
      entry->item = std::make_shared<const Item>(make());
      entry->bytes = bytes_of(*entry->item);
    }
    return entry->item;
  }

 private:
  static constexpr std::size_t most_entries = 1024;

  struct Entry {
    explicit Entry(Key its_key) : key(std::move(its_key)) {}

    const Key key;
    std::mutex making;
    std::shared_ptr<const Item> item;
    std::atomic<std::size_t> bytes = 0;
  };

  std::shared_ptr<Entry> entry_for(Key key) {
    const std::scoped_lock lock(mutex_);
    const auto known = std::ranges::find_if(entries_, [&](const auto& entry) { return entry->key == key; });
    if (known != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, known);
    } else {
      make_room();
      entries_.push_front(std::make_shared<Entry>(std::move(key)));
    }
    return entries_.front();
  }

  void make_room() {
    std::size_t held = 0;
    for (const std::shared_ptr<Entry>& entry : entries_) held += entry->bytes;
    while (!entries_.empty() && (std::cmp_greater(held, budget_.count) || entries_.size() >= most_entries)) {
      held -= std::min<std::size_t>(held, entries_.back()->bytes);
      entries_.pop_back();
    }
  }

  Bytes budget_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;  // the latest used first
};

}  // namespace orrery::study
