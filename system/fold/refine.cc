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
      : graph_(graph), colour_of_(colours.size()), order_(colours.size()), position_(colours.size()) {
    std::unordered_map<std::uint64_t, Index> numbers;
    for (Index vertex = 0; vertex < colours.size(); ++vertex) {
      if (vertex > 0 && colours[vertex] == colours[vertex - 1]) {
        colour_of_[vertex] = colour_of_[vertex - 1];
      } else {
        colour_of_[vertex] = numbers.try_emplace(colours[vertex], static_cast<Index>(numbers.size())).first->second;
      }
      colours_.resize(numbers.size());
      ++colours_[colour_of_[vertex]].end;
    }
    Index begin = 0;
    for (Index colour = 0; colour < colours_.size(); ++colour) {
      const Index size = colours_[colour].size();
      colours_[colour] = {.begin = begin, .end = begin};
      begin += size;
      enqueue(colour);
    }
    for (Index vertex = 0; vertex < colours.size(); ++vertex) {
      Colour& colour = colours_[colour_of_[vertex]];
      put(vertex, colour.end);
      ++colour.end;
    }
    sums_ = std::move(colours);
    std::ranges::fill(sums_, 0);
  }

  std::vector<Index> run() && {
    while (!work_.empty()) {
      const Index splitter = work_.top().second;
      work_.pop();
      colours_[splitter].queued = false;
      split_by(splitter);
    }
    std::vector<Index> numbers(colours_.size(), no_index);
    Index count = 0;
    for (Index& colour : colour_of_) {
      if (numbers[colour] == no_index) {
        numbers[colour] = count;
        ++count;
      }
      colour = numbers[colour];
    }
    return std::move(colour_of_);
  }

 private:
  // A run of `order_`.
  struct Colour {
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

  // Early vertices split the others first. A later colour is then mostly in its final pieces when its own turn comes,
  // and its edges are walked once.
  void enqueue(Index colour) {
    if (colours_[colour].queued) return;
    colours_[colour].queued = true;
    work_.emplace(colours_[colour].begin, colour);
  }

  void put(Index vertex, Index place) {
    order_[place] = vertex;
    position_[vertex] = place;
  }

  void split_by(Index splitter) {
    for (Index i = colours_[splitter].begin; i < colours_[splitter].end; ++i) {
      for (const auto [to, degree, label] : graph_.arcs(order_[i])) {
        std::uint64_t& sum = sums_[to];
        if (sum == 0) touched_.push_back(to);
        sum = (sum + scramble(label) * static_cast<std::uint64_t>(degree)) | touched_bit;
      }
    }
    for (const Index vertex : touched_) {
      Colour& colour = colours_[colour_of_[vertex]];
      ++colour.touched;
      if (colour.touched == 1) {
        touched_colours_.push_back(colour_of_[vertex]);
        colour.sum = sums_[vertex];
      }
      colour.is_mixed = colour.is_mixed || colour.sum != sums_[vertex];
    }
    for (const Index vertex : touched_) {
      Colour& colour = colours_[colour_of_[vertex]];
      if (!colour.splits()) continue;
      ++colour.moved;
      const Index place = colour.end - colour.moved;
      put(order_[place], position_[vertex]);
      put(vertex, place);
    }
    for (const Index colour : touched_colours_) {
      const Colour before = colours_[colour];
      colours_[colour] = {.begin = before.begin, .end = before.end, .queued = before.queued};
      if (before.splits()) split(colour, before.end - before.touched, before.is_mixed);
    }
    for (const Index vertex : touched_) sums_[vertex] = 0;
    touched_.clear();
    touched_colours_.clear();
  }

  // The colour's touched vertices lie from `first_touched` on. Its first run of equal sums keeps the colour's number.
  void split(Index colour, Index first_touched, bool is_mixed) {
    const Index begin = colours_[colour].begin;
    const auto sum_at = [&](Index place) { return sums_[order_[place]]; };
    if (is_mixed) {
      std::sort(order_.begin() + first_touched, order_.begin() + colours_[colour].end,
                [&](Index a, Index b) { return sums_[a] < sums_[b]; });
      for (Index place = first_touched; place < colours_[colour].end; ++place) position_[order_[place]] = place;
    }
    const auto first_new = static_cast<Index>(colours_.size());
    while (sum_at(colours_[colour].end - 1) != sum_at(begin)) {
      const Index end = colours_[colour].end;
      Index first = end;
      for (; sum_at(first - 1) == sum_at(end - 1); --first)
        colour_of_[order_[first - 1]] = static_cast<Index>(colours_.size());
      colours_[colour].end = first;
      colours_.push_back({.begin = first, .end = end});
    }
    Index largest = colour;
    for (Index piece = first_new; piece < colours_.size() && !colours_[colour].queued; ++piece) {
      if (colours_[piece].size() > colours_[largest].size()) largest = piece;
    }
    if (largest != colour) enqueue(colour);
    for (Index piece = first_new; piece < colours_.size(); ++piece) {
      if (piece != largest) enqueue(piece);
    }
  }

  const LabelledGraph& graph_;
  std::vector<Colour> colours_;
  std::vector<Index> colour_of_;
  std::vector<Index> order_;
  std::vector<Index> position_;
  std::vector<std::uint64_t> sums_;
  std::priority_queue<std::pair<Index, Index>, std::vector<std::pair<Index, Index>>, std::greater<>> work_;
  std::vector<Index> touched_;
  std::vector<Index> touched_colours_;
};

}  // namespace

std::vector<Index> refine(const LabelledGraph& graph, std::vector<std::uint64_t> colours) {
  return Refiner(graph, std::move(colours)).run();
}

}  // namespace orrery::system
