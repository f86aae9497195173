#include "study/search/explorer.h"

#include <algorithm>

namespace orrery::study {
namespace {

constexpr double room_for_rounding = 1 - 1e-7;

}  // namespace

void Refusals::add_invalid(std::uint64_t count, const std::string& error) {
  invalid += count;
  if (first_error.empty()) first_error = error;
}

void Refusals::add_too_large(std::uint64_t count, Bytes needed) {
  too_large += count;
  least_memory = std::min(needed, least_memory.value_or(needed));
}

Explorer::Explorer(const Designs& designs, std::uint32_t design)
    : design_(designs.list()[design]),
      tree_(designs.document(design_), designs.settings().layouts, designs.registry()) {}

Time Explorer::least_time(const workload::Bounds& bounds) {
  const Time time = Time::from_seconds(bounds.seconds * room_for_rounding);
  return {std::max<std::int64_t>(0, time.ps - 1)};
}

std::optional<Bytes> Explorer::excess_memory(const workload::Bounds& bounds) const {
  const Bytes needed = Bytes::from(bounds.bytes * room_for_rounding);
  if (needed <= tree_.cluster().device_memory.value_or(needed)) return std::nullopt;
  return needed;
}

template <class Find>
bool Explorer::bound(Branch& branch, Refusals& refusals, const Find& find) {
  const std::uint64_t count = tree_.layouts_below(branch.depth);
  try {
    const std::optional<workload::Bounds> bounds = find();
    if (!bounds) {
      refusals.invalid += count;
      return false;
    }
    if (const std::optional<Bytes> needed = excess_memory(*bounds)) {
      refusals.add_too_large(count, *needed);
      return false;
    }
    branch.least = std::max(branch.least, least_time(*bounds));
    return true;
  } catch (const SettingError& error) {
    refusals.add_invalid(count, refusals.first_error.empty() ? tree_.locate(error).what() : "");
  } catch (const InputError& error) {
    refusals.add_invalid(count, error.what());
  }
  return false;
}

void Explorer::step(const Branch& branch, std::vector<Branch>& next, Refusals& refusals) {
  Branch later = branch;
  later.step = step_when_bounded(branch.depth);
  if (branch.step == Branch::Step::refine) {
    if (bound(later, refusals, [&] { return tree_.close_bounds(leaf_of(branch), branch.depth); }))
      next.push_back(later);
  } else if (later.step == Branch::Step::divide) {
    divide(branch, next, refusals);
  } else {
    next.push_back(later);
  }
}

// A part whose bound is no worse would come up next anyway, so it is divided at once.
void Explorer::divide(const Branch& branch, std::vector<Branch>& next, Refusals& refusals) {
  Branch part = branch;
  ++part.depth;
  part.step = tree_.has_close_bounds(part.depth) ? Branch::Step::refine : step_when_bounded(part.depth);
  const std::uint64_t end = branch.candidate + tree_.layouts_below(branch.depth);
  for (; part.candidate < end; part.candidate += tree_.layouts_below(part.depth)) {
    part.least = branch.least;
    if (!bound(part, refusals, [&] { return tree_.bounds(leaf_of(part), part.depth); })) continue;
    constexpr std::uint64_t most_at_once = 10'000;  // candidates, so that progress is reported in time
    if (part.step == Branch::Step::divide && part.least == branch.least &&
        tree_.layouts_below(part.depth) <= most_at_once) {
      divide(part, next, refusals);
    } else {
      next.push_back(part);
    }
  }
}

}  // namespace orrery::study
