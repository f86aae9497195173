#include "network/path_finder.h"

#include <algorithm>

namespace orrery::network {
namespace {

// In arcs and vertices, which comes to some 200 MB at most.
constexpr std::size_t most_kept_work = 1 << 24;

}  // namespace

PathFinder::PathFinder(Digraph graph)
    : graph_(std::move(graph)),
      from_source_(graph_, Digraph::Direction::along),
      to_root_(graph_, Digraph::Direction::against),
      kept_(graph_.vertices()),
      work_by_root_(graph_.vertices()),
      arrivals_(graph_.vertices()) {}

std::optional<Time> PathFinder::carry(Source source, Index root, const Chooser* chooser, std::vector<Hop>& hops) {
  if (source.vertex == root) return source.latency;
  if (work_by_root_[root] > whole_search_work()) return walk(kept_search(root), {&source, 1}, chooser, hops);
  work_by_root_[root] += search_between(source.vertex, root);
  return walk(to_root_, {&source, 1}, chooser, hops);
}

std::optional<Time> PathFinder::gather(std::span<const Source> sources, Index root, std::vector<Hop>& hops) {
  std::optional<Time> longest = Time{};
  const auto walk_from = [&](std::size_t count) {
    const std::optional<Time> latency = walk(to_root_, sources.first(count), nullptr, hops);
    longest = latency ? std::max(longest, latency) : std::nullopt;
    sources = sources.subspan(count);
  };
  // Each source is taken to need as much work as the last did.
  for (std::size_t spent = 0, last = 0; longest && !sources.empty(); spent += last) {
    if (spent + last * sources.size() > whole_search_work()) {
      to_root_.start(root);
      while (to_root_.frontier() != unreachable) to_root_.settle();
      walk_from(sources.size());
    } else {
      last = search_between(sources.front().vertex, root);
      walk_from(1);
    }
  }
  return longest;
}

const PathSearch& PathFinder::kept_search(Index root) {
  if (kept_[root]) return *kept_[root];
  if (kept_work_ > most_kept_work) {
    for (std::unique_ptr<PathSearch>& search : kept_) search.reset();
    std::ranges::fill(work_by_root_, 0);
    kept_work_ = 0;
  }
  kept_work_ += whole_search_work();
  kept_[root] = std::make_unique<PathSearch>(graph_, Digraph::Direction::against);
  PathSearch& search = *kept_[root];
  search.start(root);
  while (search.frontier() != unreachable) search.settle();
  return search;
}

// Leaves all the cheapest paths from the source in `to_root_`, and returns the work that it took. The searches stop
// once their frontiers add up to the cheapest path that both have a part of.
std::size_t PathFinder::search_between(Index source, Index root) {
  from_source_.start(source);
  to_root_.start(root);
  PathCost least = source == root ? 0 : unreachable;
  std::size_t work = 1;
  for (;;) {
    const PathCost ahead = from_source_.frontier();
    const PathCost behind = to_root_.frontier();
    if (ahead == unreachable || behind == unreachable || ahead + behind >= least) break;
    PathSearch& nearer = ahead < behind ? from_source_ : to_root_;
    const PathSearch& other = ahead < behind ? to_root_ : from_source_;
    const std::span<const Digraph::Neighbour> neighbours = nearer.settle();
    for (const Digraph::Neighbour& neighbour : neighbours) {
      if (other.cost(neighbour.vertex) != unreachable)
        least = std::min(least, nearer.cost(neighbour.vertex) + other.cost(neighbour.vertex));
    }
    work += neighbours.size() + 1;
  }
  if (least != unreachable) join_searches(least);
  return work;
}

// Along a cheapest path, the first vertex beyond the source's frontier has all its ways on to the root. This goes back
// from those vertices, and gives the ones before them theirs.
void PathFinder::join_searches(PathCost least) {
  const PathCost frontier = from_source_.frontier();
  joined_.clear();
  for (const Index vertex : from_source_.reached()) {
    const PathCost cost = from_source_.cost(vertex);
    if (cost >= frontier && to_root_.cost(vertex) == least - cost) joined_.push_back(vertex);
  }
  for (std::size_t i = 0; i < joined_.size(); ++i) {
    from_source_.for_each_arc(joined_[i], [&](Index arc) {
      const Index before = graph_.arc(arc).from;
      if (!arrivals_[before].is_queued) {
        arrivals_[before].is_queued = true;
        joined_.push_back(before);
        to_root_.set_cost(before, least - from_source_.cost(before));
      }
      to_root_.add_arc(before, arc);
    });
  }
  for (const Index vertex : joined_) arrivals_[vertex].is_queued = false;
}

// Takes the vertices from the farthest to the root, so that each has all its flow before it passes any on.
std::optional<Time> PathFinder::walk(const PathSearch& paths, std::span<const Source> sources, const Chooser* chooser,
                                     std::vector<Hop>& hops) {
  for (const Source& source : sources) {
    if (paths.cost(source.vertex) == unreachable) return std::nullopt;
  }
  const auto arrive = [&](Index vertex, double weight, Time latency) {
    Arrival& arrival = arrivals_[vertex];
    if (!arrival.is_queued) {
      front_.emplace_back(paths.cost(vertex), vertex);
      std::push_heap(front_.begin(), front_.end());
    }
    arrival = {arrival.weight + weight, std::max(arrival.latency, latency), true};
  };
  for (const Source& source : sources) arrive(source.vertex, source.weight, source.latency);

  for (;;) {
    const Index vertex = front_.front().second;
    std::pop_heap(front_.begin(), front_.end());
    front_.pop_back();
    const Arrival arrival = arrivals_[vertex];
    arrivals_[vertex] = {};
    if (paths.cost(vertex) == 0) return arrival.latency;
    choices_.clear();
    paths.for_each_arc(vertex, [&](Index arc) { choices_.push_back(arc); });
    if (chooser != nullptr && choices_.size() > 1) {
      const auto chosen = choices_.begin() + static_cast<std::ptrdiff_t>(chooser->choose(vertex, choices_.size()));
      std::nth_element(choices_.begin(), chosen, choices_.end());
      choices_.front() = *chosen;
      choices_.resize(1);
    }
    const double share = arrival.weight / static_cast<double>(choices_.size());
    for (auto choice = choices_.rbegin(); choice != choices_.rend(); ++choice) {
      const Digraph::Arc& arc = graph_.arc(*choice);
      arrive(arc.to, share, arrival.latency + arc.latency);
      hops.push_back({arc.link, share});
    }
  }
}

}  // namespace orrery::network
