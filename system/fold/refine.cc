#include "system/fold/refine.h"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <utility>

#include "core/hash.h"

namespace orrery::system {
namespace {

// Marks a vertex as touched. Its sum runs in the bits below.
constexpr std::uint64_t touched_bit = std::uint64_t{1} << 63;

class Refiner {
 public:
  Refiner(const LabelledGraph& graph, std::vector<std::uint64_t> colours)
      : graph_(graph), block_of_(colours.size()), order_(colours.size()), position_(colours.size()) {
    std::unordered_map<std::uint64_t, Index> numbers;
    for (Index vertex = 0; vertex < colours.size(); ++vertex) {
      if (vertex > 0 && colours[vertex] == colours[vertex - 1]) {
        block_of_[vertex] = block_of_[vertex - 1];
      } else {
        block_of_[vertex] = numbers.try_emplace(colours[vertex], static_cast<Index>(numbers.size())).first->second;
      }
      blocks_.resize(numbers.size());
      ++blocks_[block_of_[vertex]].end;
    }
    Index begin = 0;
    for (Index block = 0; block < blocks_.size(); ++block) {
      const Index size = blocks_[block].size();
      blocks_[block] = {.begin = begin, .end = begin};
      begin += size;
      enqueue(block);
    }
    for (Index vertex = 0; vertex < colours.size(); ++vertex) {
      Block& block = blocks_[block_of_[vertex]];
      put(vertex, block.end);
      ++block.end;
    }
    sums_ = std::move(colours);
    std::ranges::fill(sums_, 0);
  }

  std::vector<Index> run() && {
    while (!work_.empty()) {
      const Index splitter = work_.top().second;
      work_.pop();
      blocks_[splitter].queued = false;
      split_by(splitter);
    }
    std::vector<Index> numbers(blocks_.size(), no_index);
    Index count = 0;
    for (Index& block : block_of_) {
      if (numbers[block] == no_index) {
        numbers[block] = count;
        ++count;
      }
      block = numbers[block];
    }
    return std::move(block_of_);
  }

 private:
  // A run of `order_`.
  struct Block {
    Index begin = 0;
    Index end = 0;
    Index touched = 0;
    Index moved = 0;
    std::uint64_t sum = 0;
    bool is_mixed = false;
    bool queued = false;

    [[nodiscard]] Index size() const { return end - begin; }
    [[nodiscard]] bool splits() const { return is_mixed || touched < size(); }
  };

  // Early vertices split the others first. A later block is then mostly in its final pieces when its own turn comes,
  // and its edges are walked once.
  void enqueue(Index block) {
    if (blocks_[block].queued) return;
    blocks_[block].queued = true;
    work_.emplace(blocks_[block].begin, block);
  }

  void put(Index vertex, Index place) {
    order_[place] = vertex;
    position_[vertex] = place;
  }

  void split_by(Index splitter) {
    for (Index i = blocks_[splitter].begin; i < blocks_[splitter].end; ++i) {
      for (const auto [to, degree, label] : graph_.arcs(order_[i])) {
        std::uint64_t& sum = sums_[to];
        if (sum == 0) touched_.push_back(to);
        sum = (sum + scramble(label) * static_cast<std::uint64_t>(degree)) | touched_bit;
      }
    }
    for (const Index vertex : touched_) {
      Block& block = blocks_[block_of_[vertex]];
      ++block.touched;
      if (block.touched == 1) {
        touched_blocks_.push_back(block_of_[vertex]);
        block.sum = sums_[vertex];
      }
      block.is_mixed = block.is_mixed || block.sum != sums_[vertex];
    }
    for (const Index vertex : touched_) {
      Block& block = blocks_[block_of_[vertex]];
      if (!block.splits()) continue;
      ++block.moved;
      const Index place = block.end - block.moved;
      put(order_[place], position_[vertex]);
      put(vertex, place);
    }
    for (const Index block : touched_blocks_) {
      const Block before = blocks_[block];
      blocks_[block] = {.begin = before.begin, .end = before.end, .queued = before.queued};
      if (before.splits()) split(block, before.end - before.touched, before.is_mixed);
    }
    for (const Index vertex : touched_) sums_[vertex] = 0;
    touched_.clear();
    touched_blocks_.clear();
  }

  // The block's touched vertices lie from `first_touched` on. Its first run of equal sums keeps the block's number.
  void split(Index block, Index first_touched, bool is_mixed) {
    const Index begin = blocks_[block].begin;
    const auto sum_at = [&](Index place) { return sums_[order_[place]]; };
    if (is_mixed) {
      std::sort(order_.begin() + first_touched, order_.begin() + blocks_[block].end,
                [&](Index a, Index b) { return sums_[a] < sums_[b]; });
      for (Index place = first_touched; place < blocks_[block].end; ++place) position_[order_[place]] = place;
    }
    const auto first_new = static_cast<Index>(blocks_.size());
    while (sum_at(blocks_[block].end - 1) != sum_at(begin)) {
      const Index end = blocks_[block].end;
      Index first = end;
      for (; sum_at(first - 1) == sum_at(end - 1); --first)
        block_of_[order_[first - 1]] = static_cast<Index>(blocks_.size());
      blocks_[block].end = first;
      blocks_.push_back({.begin = first, .end = end});
    }
    Index largest = block;
    for (Index piece = first_new; piece < blocks_.size() && !blocks_[block].queued; ++piece) {
      if (blocks_[piece].size() > blocks_[largest].size()) largest = piece;
    }
    if (largest != block) enqueue(block);
    for (Index piece = first_new; piece < blocks_.size(); ++piece) {
      if (piece != largest) enqueue(piece);
    }
  }

  const LabelledGraph& graph_;
  std::vector<Block> blocks_;
  std::vector<Index> block_of_;
  std::vector<Index> order_;
  std::vector<Index> position_;
  std::vector<std::uint64_t> sums_;
  std::priority_queue<std::pair<Index, Index>, std::vector<std::pair<Index, Index>>, std::greater<>> work_;
  std::vector<Index> touched_;
  std::vector<Index> touched_blocks_;
};

}  // namespace

std::vector<Index> refine(const LabelledGraph& graph, std::vector<std::uint64_t> colours) {
  return Refiner(graph, std::move(colours)).run();
}

}  // namespace orrery::system
