#include "study/search/frontier.h"

#include <algorithm>

namespace orrery::study {
namespace {

constexpr auto comes_later = [](const Branch& a, const Branch& b) { return b < a; };

}  // namespace

void Frontier::push(const Branch& branch) {
  if (branch.step == Branch::Step::run) {
    runnable_.insert(branch);
    return;
  }
  heap_.push_back(branch);
  std::ranges::push_heap(heap_, comes_later);
}

Branch Frontier::pop() {
  if (top_is_runnable()) return runnable_.extract(runnable_.begin()).value();
  std::ranges::pop_heap(heap_, comes_later);
  const Branch branch = heap_.back();
  heap_.pop_back();
  return branch;
}

}  // namespace orrery::study
