#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "network/shortest_paths.h"
#include "tests/support/jobs.h"
#include "tests/support/scenarios.h"

namespace orrery::network {
namespace {

using test::near;

struct LoadTotals final : LoadSink {
  void add(LinkId link, double weight) override { loads[link] += weight; }
  std::map<LinkId, double> loads;
};

// Some switches joined at random, with accelerators that have one cable or several, to switches or to each other.
std::vector<GraphEdge> random_graph(test::Dice& dice, int accelerators, int vertices) {
  std::vector<GraphEdge> edges;
  const auto join = [&](int a, int b) {
    const Link link{dice.pick({10_GBps, 10_GBps, 10_GBps, 40_GBps}), dice.pick({1_us, 2_us, 7_us})};
    edges.push_back({{a, b}, static_cast<LinkId>(edges.size()), link});
    edges.push_back({{b, a}, static_cast<LinkId>(edges.size()), link});
  };
  for (int vertex = 0; vertex + 1 < vertices; ++vertex) {
    const int least = dice.one_in(5) ? vertex + 1 : std::max(vertex + 1, std::min(accelerators, vertices - 1));
    const int cables = vertex < accelerators ? dice.pick({1, 1, 1, 2}) : 3;
    for (int cable = 0; cable < cables; ++cable) join(vertex, least + dice.below(vertices - least));
  }
  return edges;
}

// Leaves in two pods. Most leaves have their pod's cables, and so are twins.
std::vector<GraphEdge> random_pods(test::Dice& dice, int accelerators, int& vertices) {
  constexpr int leaves = 6;
  constexpr int spines = 4;
  const int first_spine = accelerators + leaves;
  vertices = first_spine + spines + 1;
  std::vector<GraphEdge> edges;
  const auto join = [&](int a, int b, Link link) {
    edges.push_back({{a, b}, static_cast<LinkId>(edges.size()), link});
    edges.push_back({{b, a}, static_cast<LinkId>(edges.size()), link});
  };
  for (int host = 0; host < accelerators; ++host)
    join(host, accelerators + dice.below(leaves), {10_GBps, dice.pick({1_us, 5_us})});
  for (int spine = 0; spine < spines; ++spine) {
    const Link link{dice.pick({10_GBps, 10_GBps, 40_GBps}), dice.pick({1_us, 2_us})};
    const int cables = dice.pick({1, 1, 2});
    for (int leaf = spine % 2; leaf < leaves; leaf += 2) {
      for (int cable = dice.one_in(12) ? -1 : 0; cable < cables; ++cable)
        join(accelerators + leaf, first_spine + spine, link);
    }
    join(first_spine + spine, vertices - 1, link);
  }
  return edges;
}

// Bellman and Ford's costs to `to`, and then the flow, split evenly at each vertex, from the farthest in.
Time route_plainly(const std::vector<GraphEdge>& edges, int accelerators, int vertices, Ends pair, double weight,
                   std::map<LinkId, double>& loads) {
  const auto cost_of = [&](const GraphEdge& edge) {
    const int at_accelerators = (edge.ends.from < accelerators ? 1 : 0) + (edge.ends.to < accelerators ? 1 : 0);
    return at_accelerators * 100'000'000LL + 10'000 + (edge.link.bandwidth == 10_GBps ? 4 : 1);
  };
  std::map<int, long long> cost{{pair.to, 0}};
  for (int round = 0; round < vertices; ++round) {
    for (const GraphEdge& edge : edges) {
      if (!cost.contains(edge.ends.to)) continue;
      const long long through = cost[edge.ends.to] + cost_of(edge);
      if (!cost.contains(edge.ends.from) || through < cost[edge.ends.from]) cost[edge.ends.from] = through;
    }
  }
  std::vector<int> order(static_cast<Index>(vertices));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](int vertex) { return cost[vertex]; });
  std::map<int, double> flow{{pair.from, weight}};
  std::map<int, Time> latency;
  for (const int vertex : order) {
    if (flow[vertex] == 0) continue;
    const auto leads_on = [&](const GraphEdge& edge) {
      return edge.ends.from == vertex && cost[edge.ends.to] + cost_of(edge) == cost[vertex];
    };
    const double share = flow[vertex] / static_cast<double>(std::ranges::count_if(edges, leads_on));
    for (const GraphEdge& edge : edges) {
      if (!leads_on(edge)) continue;
      loads[edge.id] += share;
      flow[edge.ends.to] += share;
      latency[edge.ends.to] = std::max(latency[edge.ends.to], latency[vertex] + edge.link.latency);
    }
  }
  return latency[pair.to];
}

void expect_same_loads(const std::map<LinkId, double>& actual, const std::map<LinkId, double>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (const auto& [link, load] : expected) ASSERT_NEAR(actual.at(link), load, 1e-9) << "link " << link;
}

TEST(ShortestPaths, RoutesAndExchangesAreThoseOfAPlainSearch) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    SCOPED_TRACE(seed);
    test::Dice dice(seed);
    const int accelerators = 2 + dice.below(9);
    int vertices = accelerators + dice.below(8);
    const std::vector<GraphEdge> edges =
        seed % 2 == 0 ? random_graph(dice, accelerators, vertices) : random_pods(dice, accelerators, vertices);
    const ShortestPaths paths(vertices, accelerators, edges, {});
    const int unit = dice.pick({1, 1, 2, 3});
    std::vector<Port> ports;
    for (int port = 0; port < accelerators; ++port)
      ports.push_back({port, port / unit, dice.pick({1.0, 0.3, 0.0}), dice.pick({1.0, 0.7, 0.0})});

    std::map<LinkId, double> expected;
    LoadTotals singly;
    Time longest;
    for (const Port& from : ports) {
      for (const Port& to : ports) {
        const double weight = from.sends * to.receives;
        if (from.unit == to.unit || weight == 0) continue;
        const Time latency = route_plainly(edges, accelerators, vertices, {from.port, to.port}, weight, expected);
        ASSERT_EQ(paths.route(from.port, to.port, {weight}, {singly, 0}), latency);
        longest = std::max(longest, latency);
      }
    }
    LoadTotals together;
    EXPECT_EQ(paths.spread(ports, {together, 0}), longest);
    expect_same_loads(singly.loads, expected);
    expect_same_loads(together.loads, expected);
  }
}

TEST(ShortestPaths, AHashedPathIsTheSameHoweverOftenItsEndWasSearchedFrom) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    test::Dice dice(seed);
    const std::vector<GraphEdge> edges = random_graph(dice, 8, 20);
    const ShortestPaths used(20, 8, edges, {.ecmp = true});
    for (int pair = 0; pair < 200; ++pair) {
      LoadTotals first;
      LoadTotals later;
      const int from = dice.below(8);
      ASSERT_EQ(ShortestPaths(20, 8, edges, {.ecmp = true}).route(from, 0, {}, {first, 0}),
                used.route(from, 0, {}, {later, 0}));
      ASSERT_EQ(first.loads, later.loads) << "seed " << seed;
    }
  }
}

// A `network` section, cable by cable.
class ListedGraph {
 public:
  ListedGraph& join(int a, int b, int gigabytes = 100) { return join(a, std::to_string(b), gigabytes); }
  ListedGraph& join(int a, const std::string& b, int gigabytes = 100) {
    links_ += fmt::format("{{from: {}, to: {}, bandwidth: {}GB/s, latency: 1us}}, ", a, b, gigabytes);
    return *this;
  }
  [[nodiscard]] std::string network(const std::string& keys = "") const {
    return "network: {tiers: [{kind: graph, " + keys + "links: [" + links_ + "]}]}";
  }

 private:
  std::string links_;
};

ListedGraph listed_grid(const std::vector<int>& shape, bool wraps) {
  ListedGraph graph;
  for (int node = 0; node < std::accumulate(shape.begin(), shape.end(), 1, std::multiplies{}); ++node) {
    int stride = 1;
    for (const int length : shape) {
      const int place = node / stride % length;
      if (place + 1 < length) graph.join(node, node + stride);
      if (wraps && length > 2 && place == 0) graph.join(node, node + (length - 1) * stride);
      stride *= length;
    }
  }
  return graph;
}

Time time_of(const std::string& op, int ranks, const std::string& network, const std::vector<std::string>& more = {}) {
  return test::run(fmt::format("accelerators: {}\nworkload: {{kind: collective, op: {}, size: 1200MB}}\n{}", ranks, op,
                               network),
                   more)
      .step_time;
}

// With nothing lost to NCCL's protocols.
Time bare_time_of(const std::string& op, int ranks, const std::string& network,
                  const std::vector<std::string>& more = {}) {
  return time_of(op, ranks, "include: [nccl/bare-links]\n" + network, more);
}

std::string built_in(const std::string& keys) {
  return "network: {tiers: [{" + keys + ", bandwidth: 100GB/s, latency: 1us}]}";
}

TEST(GraphCapacity, AFullGraphUsesEveryLink) {
  // Over 3 links of 100 GB/s, an all-reduce sends 2 × 3/4 × 1.2 GB. An all-to-all sends 300 MB on each.
  const std::string graph = ListedGraph().join(0, 1).join(0, 2).join(0, 3).join(1, 2).join(1, 3).join(2, 3).network();
  EXPECT_THAT(bare_time_of("all_reduce", 4, graph), near(6_ms, 0.01));
  EXPECT_THAT(bare_time_of("all_to_all", 4, graph), near(3_ms, 0.01));
}

TEST(GraphCapacity, AGridTakesAsLongAsTheBuiltInTier) {
  const std::vector<std::tuple<std::string, std::vector<int>, int>> grids{{"torus, shape: [7]", {7}, 7},
                                                                          {"torus, shape: [4]", {4}, 4},
                                                                          {"torus, shape: [4, 6]", {4, 6}, 24},
                                                                          {"mesh, shape: [5]", {5}, 5},
                                                                          {"torus, shape: [5, 3]", {5, 3}, 15},
                                                                          {"mesh, shape: [4, 3]", {4, 3}, 12},
                                                                          {"torus, shape: [2, 2, 2]", {2, 2, 2}, 8},
                                                                          {"torus, shape: [5, 5]", {5, 5}, 10}};
  for (const auto& [keys, shape, ranks] : grids) {
    const std::string graph = listed_grid(shape, keys.starts_with("torus")).network();
    for (const char* op : {"all_reduce", "all_gather", "all_to_all"})
      EXPECT_THAT(time_of(op, ranks, graph), near(time_of(op, ranks, built_in("kind: " + keys)), 1e-3)) << keys << op;
  }
}

TEST(GraphCapacity, ANamedAlgorithmTakesAGridAsOneDimension) {
  // One ring through both rows of a 3 × 2 mesh: 10 steps of 200 MB. Axis by axis, it would be 4 of 400 MB and 2 of 200.
  // The longest hop, from the last corner to the first, has 3 links.
  EXPECT_THAT(time_of("all_reduce", 6, listed_grid({3, 2}, false).network(),
                      {"system.collectives.default=ring", "network.backend=ideal"}),
              near((2_ms + 3_us) * 10, 1e-3));
}

TEST(GraphCapacity, RingsAreFoundHoweverTheyAreNumbered) {
  // A ring in the order 0 3 1 4 2 5 carries 2 × 5/6 × 1.2 GB, half each way.
  const ListedGraph ring = ListedGraph().join(0, 3).join(3, 1).join(1, 4).join(4, 2).join(2, 5).join(5, 0);
  EXPECT_THAT(bare_time_of("all_reduce", 6, ring.network()), near(10_ms, 0.01));

  // A 4 × 4 torus, numbered in no order, has room for four rings: 2 × 15/16 × 1.2 GB at 400 GB/s.
  ListedGraph torus;
  const auto name = [](int row, int column) { return (row % 4 * 4 + column % 4) * 7 % 16; };
  for (int i = 0; i < 16; ++i) torus.join(name(i / 4, i), name(i / 4, i + 1)).join(name(i / 4, i), name(i / 4 + 1, i));
  EXPECT_THAT(bare_time_of("all_reduce", 16, torus.network()), near(5625_us, 0.01));

  // A DGX-1 has six links of 25 GB/s on each GPU, some of them doubled, and six rings: 2 × 7/8 × 1.2 GB at 150 GB/s.
  ListedGraph dgx;
  for (const int quad : {0, 4}) {
    dgx.join(quad, quad + 1, 25).join(quad, quad + 2, 25).join(quad, quad + 3, 50);
    dgx.join(quad + 1, quad + 2, 50).join(quad + 1, quad + 3, 25).join(quad + 2, quad + 3, 50);
  }
  dgx.join(0, 4, 50).join(1, 5, 50).join(2, 6, 25).join(3, 7, 25);
  EXPECT_THAT(bare_time_of("all_reduce", 8, dgx.network()), near(14_ms, 0.01));
}

TEST(GraphCapacity, OnlyTheMembersOwnCablesCount) {
  const std::string star = ListedGraph().join(0, "hub", 10).join(1, "hub").join(2, "hub").join(3, "hub").network();
  // Two ranks each send 1.2 GB.
  EXPECT_THAT(bare_time_of("all_reduce", 2, star, {"system.placement.accelerators=[1, 2]"}), near(12_ms, 0.01));
  EXPECT_THAT(bare_time_of("all_reduce", 2, star, {"system.placement.accelerators=[2, 0]"}), near(120_ms, 0.01));
  // A fast root scatters 300 MB to each, and the slow cable carries one such slice.
  EXPECT_THAT(bare_time_of("scatter", 4, star, {"system.placement.accelerators=[1, 2, 3, 0]"}), near(30_ms, 0.01));
}

TEST(GraphCapacity, DomainsTellScaleUpLinksFromTheNetwork) {
  ListedGraph nics;
  for (int node = 0; node < 8; ++node) nics.join(node, "spine", 10);
  ListedGraph servers = nics;
  for (int node = 0; node < 8; ++node) {
    for (int other = node + 1; other < node / 4 * 4 + 4; ++other) servers.join(node, other);
  }
  const auto tiers = [](const std::string& server) {
    return "network: {tiers: [{" + server +
           ", bandwidth: 100GB/s, latency: 1us}, {kind: switch, bandwidth: 10GB/s, latency: 1us}]}";
  };
  for (const char* op : {"all_reduce", "all_to_all"}) {
    EXPECT_THAT(time_of(op, 8, nics.network("domain: 1, ")), near(time_of(op, 8, tiers("kind: switch, size: 1"))));
    EXPECT_THAT(time_of(op, 8, servers.network("domain: 4, ")),
                near(time_of(op, 8, tiers("kind: fully_connected, size: 4"))));
  }
  const test::Scratch folder;
  const std::string simai = folder.write("simai", "3 1 0 1 2 H100\n2\n0 2 80Gbps 1us 0\n1 2 80Gbps 1us 0\n");
  EXPECT_THAT(time_of("all_reduce", 2, "network: {tiers: [{kind: graph, file: " + simai + "}]}"),
              near(time_of("all_reduce", 2, tiers("kind: switch, size: 1"))));
}

TEST(GraphCapacity, AnExchangeNamesAPairWithNoPath) {
  const std::string apart = ListedGraph().join(0, "a").join(1, "a").join(2, "b").join(3, "b").network();
  EXPECT_THAT(test::error_of([&] { time_of("all_to_all", 4, apart); }),
              testing::HasSubstr("has no path from accelerator 0 to accelerator 2"));
}

}  // namespace
}  // namespace orrery::network
