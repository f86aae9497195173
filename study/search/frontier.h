#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "core/units.h"

namespace orrery::study {

// Some candidates of one design that are neither ruled out nor simulated yet: a branch of its tree of layouts.
struct Branch {
  // What comes next.
  enum class Step : std::uint8_t {
    open,    // build the design's tree
    divide,  // bound each value of the next choice
    refine,  // find its closer bound
    run,     // build its one candidate's job
  };

  Time least;               // none of them is faster
  std::uint64_t candidate;  // the first of them
  std::uint32_t design;
  std::uint8_t depth;
  Step step;

  // No two branches of a search have the same first candidate.
  bool operator<(const Branch& other) const {
    return least != other.least ? least < other.least : candidate < other.candidate;
  }
};

// The branches that are left, the most promising first.
class Frontier {
 public:
  [[nodiscard]] bool empty() const { return heap_.empty() && runnable_.empty(); }
  [[nodiscard]] const Branch& top() const { return top_is_runnable() ? *runnable_.begin() : heap_.front(); }
  void push(const Branch& branch);
  Branch pop();

  // Those whose next step is to run, in order, and the others in none.
  [[nodiscard]] const std::set<Branch>& runnable() const { return runnable_; }
  [[nodiscard]] const std::vector<Branch>& others() const { return heap_; }

 private:
  [[nodiscard]] bool top_is_runnable() const {
    return heap_.empty() || (!runnable_.empty() && *runnable_.begin() < heap_.front());
  }

  std::vector<Branch> heap_;
  std::set<Branch> runnable_;
};

}  // namespace orrery::study
