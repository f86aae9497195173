#include "network/backends/max_min.h"

#include <algorithm>
#include <bit>

namespace orrery::network {
namespace {

// Far more than a running sum's rounding can come to.
constexpr double load_margin = 1e-6;
// What is left of a capacity below this share of it is rounding.
constexpr double negligible_capacity = 1e-12;
constexpr double no_value = -1;

double real(std::int64_t weight) { return static_cast<double>(weight) / unit_weight; }

// The least k for which 2^k holds `count`, which is positive.
std::size_t size_class(std::size_t count) { return static_cast<std::size_t>(std::bit_width(count - 1)); }

}  // namespace

inline double MaxMin::Constraint::limit(int asking) const {
  if (asking == priority) return level;
  return asking > priority ? unlimited : 0;
}

inline void MaxMin::shift_load(const Term& term, double by) {
  Constraint& constraint = constraints_[term.constraint];
  constraint.load += real(term.weight) * by;
  if (!constraint.is_full()) {
    if (constraint.load < constraint.capacity * (1 - load_margin)) return;
    const bool is_alone = term.next == no_index && term.previous == no_index;
    if (is_alone) return;  // its bound holds it
  }
  if (constraint.is_pending) return;
  constraint.is_pending = true;
  pending_.push_back(term.constraint);
}

void MaxMin::add_constraint(double capacity) { constraints_.push_back({.capacity = capacity}); }

Index MaxMin::allocate_terms(std::size_t count) {
  if (count == 0) return 0;
  std::vector<Index>& free = free_terms_[size_class(count)];
  if (free.empty()) {
    free.push_back(static_cast<Index>(terms_.size()));
    terms_.resize(terms_.size() + std::bit_ceil(count));
  }
  const Index first = free.back();
  free.pop_back();
  return first;
}

void MaxMin::note_move(Index variable, double value_before) {
  if (variables_[variable].is_listed) return;
  variables_[variable].is_listed = true;
  moved_.push_back({variable, value_before});
}

void MaxMin::add(Index variable, std::span<const Load> loads, double bound, int priority) {
  if (variable >= variables_.size()) variables_.resize(variable + 1);
  Variable& added = variables_[variable];
  added.first_term = allocate_terms(loads.size());
  added.terms = static_cast<Index>(loads.size());
  added.given_bound = bound;
  added.contested.clear();
  const std::span<Term> terms = terms_;
  const std::span<Constraint> constraints = constraints_;
  Index term = added.first_term;
  for (const Load load : loads) {
    Constraint& constraint = constraints[load.link];
    const double load_at_bounds = constraint.load + real(load.weight) * bound;
    if (!constraint.is_contested && load_at_bounds < constraint.capacity * (1 - load_margin)) [[likely]] {
      constraint.load = load_at_bounds;
    } else {
      if (!constraint.is_contested) contest(constraint);
      added.contested.push_back(term);
    }
    const Index next = constraint.first_term;
    constraint.first_term = term;
    terms[term] = {load.weight, load.link, variable, next, no_index};
    if (next != no_index) terms[next].previous = term;
    ++term;
  }

  for (const Index own : added.contested)
    bound = std::min(bound, level(constraints_[terms_[own].constraint].capacity, terms_[own].weight));
  added.bound = bound;
  added.priority = priority;
  added.value = demand_beyond(no_index, added);
  added.is_live = true;
  note_move(variable, no_value);
  for (const Index own : added.contested) shift_load(terms_[own], added.value);
}

void MaxMin::contest(Constraint& constraint) {
  constraint.is_contested = true;
  constraint.load = 0;
  for (Index term = constraint.first_term; term != no_index; term = terms_[term].next) {
    Variable& variable = variables_[terms_[term].variable];
    variable.contested.push_back(term);
    constraint.load += real(terms_[term].weight) * variable.value;
  }
}

void MaxMin::remove(Index variable) {
  Variable& removed = variables_[variable];
  removed.is_live = false;
  for (const Term& term : std::span(terms_).subspan(removed.first_term, removed.terms)) {
    Constraint& constraint = constraints_[term.constraint];
    if (term.next == no_index && term.previous == no_index) {
      constraint.load = 0;
      constraint.level = unlimited;
      constraint.priority = no_priority;
      constraint.first_term = no_index;
      constraint.is_contested = false;
      continue;
    }
    if (term.next != no_index) terms_[term.next].previous = term.previous;
    Index& link_to_it = term.previous == no_index ? constraint.first_term : terms_[term.previous].next;
    link_to_it = term.next;
    if (constraint.is_contested) {
      shift_load(term, -removed.value);
    } else {
      constraint.load -= real(term.weight) * removed.given_bound;
    }
  }
  if (removed.terms > 0) free_terms_[size_class(removed.terms)].push_back(removed.first_term);
}

const std::vector<Index>& MaxMin::solve() {
  while (!pending_.empty()) {
    round_.swap(pending_);
    pending_.clear();
    // Low levels bear on high ones and not the other way, so this order needs the fewest rounds.
    std::ranges::sort(round_, {}, [&](Index constraint) { return constraints_[constraint].level; });
    for (const Index constraint : round_) {
      revise(constraint);
      constraints_[constraint].is_pending = false;
    }
  }
  changed_.clear();
  for (const auto& [index, value_before] : moved_) {
    Variable& variable = variables_[index];
    variable.is_listed = false;
    if (variable.is_live && variable.value != value_before) changed_.push_back(index);
  }
  moved_.clear();
  return changed_;
}

// Finds a constraint's level from what the others allow its variables, and moves those variables.
void MaxMin::revise(Index index) {
  Constraint& constraint = constraints_[index];
  if (!constraint.is_contested) return;
  if (!constraint.is_full() && constraint.load < constraint.capacity * (1 - load_margin)) return;
  const bool may_rise = constraint.is_full() && constraint.load < constraint.capacity * (1 + load_margin);
  demands_.clear();
  double load = 0;
  for (Index term = constraint.first_term; term != no_index; term = terms_[term].next) {
    const Term& own = terms_[term];
    const Variable& variable = variables_[own.variable];
    const bool is_held_here = may_rise && variable.value >= constraint.limit(variable.priority);
    const double demand = is_held_here ? demand_beyond(index, variable) : variable.value;
    demands_.push_back({demand, own.weight, variable.priority, own.variable});
    load += real(own.weight) * variable.value;
  }
  constraint.load = load;
  find_level(constraint);

  for (const Demand& demand : demands_) {
    Variable& variable = variables_[demand.variable];
    const double value = std::min(demand.value, constraint.limit(demand.priority));
    if (value == variable.value) continue;
    note_move(demand.variable, variable.value);
    const double by = value - variable.value;
    variable.value = value;
    for (const Index term : variable.contested) shift_load(terms_[term], by);
  }
}

double MaxMin::demand_beyond(Index constraint, const Variable& variable) const {
  double demand = variable.bound;
  for (const Index term : variable.contested) {
    const Constraint& other = constraints_[terms_[term].constraint];
    if (other.is_full() && terms_[term].constraint != constraint)
      demand = std::min(demand, other.limit(variable.priority));
  }
  return demand;
}

// Grants demands from the smallest up, while they are below an equal share of what is left.
void MaxMin::find_level(Constraint& constraint) {
  constraint.level = unlimited;
  constraint.priority = no_priority;
  if (demands_.size() < 2) return;
  const auto earlier = [](const Demand& a, const Demand& b) {
    return a.priority != b.priority ? a.priority > b.priority : a.value < b.value;
  };
  if (!std::is_sorted(demands_.begin(), demands_.end(), earlier)) std::sort(demands_.begin(), demands_.end(), earlier);

  double left = constraint.capacity;
  for (auto demand = demands_.begin(); demand != demands_.end();) {
    const int priority = demand->priority;
    std::int64_t rising = 0;
    auto last = demand;
    for (; last != demands_.end() && last->priority == priority; ++last) rising += last->weight;
    double share = 0;
    while (demand != last) {
      share = std::max(share, level(left, rising));  // so that rounding cannot lower it
      const double value = demand->value;
      if (value >= share) {
        constraint.level = share;
        constraint.priority = priority;
        return;
      }
      std::int64_t granted = 0;
      for (; demand != last && demand->value == value; ++demand) granted += demand->weight;
      rising -= granted;
      left -= value * real(granted);
      if (left < negligible_capacity * constraint.capacity) left = 0;
    }
  }
}

}  // namespace orrery::network
