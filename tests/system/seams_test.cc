#include "core/settings.h"
#include "network/backends/kinds.h"
#include "scenario/scenario.h"
#include "study/run/run.h"
#include "system/collectives/algorithms.h"
#include "system/collectives/planner.h"
#include "system/collectives/policies/chunking.h"
#include "system/collectives/policies/tier_order.h"
#include "tests/support/jobs.h"
#include "tests/support/scenarios.h"

namespace orrery::system {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

TEST(Chunking, EvenChunksAddUpAndAstraSimsAreWholeBytes) {
  CollectiveSettings settings;
  settings.chunks = 4;
  EXPECT_THAT(even_chunking(settings)->cut(Collective::all_reduce, 11_B), FieldsAre(4, 2.75));
  // ⌊11 ÷ 4⌋ = 2 bytes, and ⌈11 ÷ 2⌉ = 6 chunks.
  EXPECT_THAT(astra_sim_chunking(settings)->cut(Collective::all_reduce, 11_B), FieldsAre(6, 2));
  EXPECT_THAT(astra_sim_chunking(settings)->cut(Collective::all_reduce, 3_B), FieldsAre(1, 3));
  EXPECT_EQ(even_chunking(settings)->round(2.75), 2.75);
  EXPECT_EQ(astra_sim_chunking(settings)->round(2.75), 2);
}

TEST(Chunking, SmallChunksArePaddedExceptInAnAllGather) {
  CollectiveSettings settings;
  settings.chunks = 4;
  settings.smallest_chunk = 100_B;
  for (const auto make : {even_chunking, astra_sim_chunking}) {
    EXPECT_THAT(make(settings)->cut(Collective::all_reduce, 8_B), FieldsAre(4, 100));
    EXPECT_THAT(make(settings)->cut(Collective::all_gather, 8_B), FieldsAre(4, 2));
  }
}

TEST(TierOrder, ThemisLeavesTheUsualOrderOnceLoadsDifferByASixteenthOfAChunk) {
  // A second for each byte, so chunks of 160 bytes have a threshold of 10 seconds.
  const auto themis = themis_order(3, [](const TierLeg& leg) { return leg.size; });
  const auto fixed = fixed_order(3);
  themis->add({Collective::reduce_scatter, 0, 9});
  EXPECT_THAT(themis->axes_for(160), ElementsAre(0, 1, 2));
  themis->add({Collective::reduce_scatter, 1, 10});
  EXPECT_THAT(themis->axes_for(160), ElementsAre(2, 0, 1));
  fixed->add({Collective::reduce_scatter, 0, 1e9});
  EXPECT_THAT(fixed->axes_for(160), ElementsAre(0, 1, 2));
}

Time time_with(const scenario::Registry& registry, const std::vector<std::string>& assignments) {
  const std::string yaml = "accelerators: 4\nworkload: {kind: collective, op: all_reduce, size: 1GB}\n";
  return study::run(scenario::read_scenario(test::document(yaml + test::one_switch(), assignments), registry))
      .step_time;
}

TEST(AddedAlgorithm, HasKeysOfItsOwnAndSeesTheTopology) {
  // It passes the whole array on, `laps` times for each accelerator that the network has.
  scenario::Registry registry = scenario::Registry::built_in();
  const auto declare_keys = [](Fields& fields) -> Scheduler {
    int laps = 1;
    fields.required("laps", laps, "How often the array goes round.", positive);
    return [laps](const Request& request) {
      return Schedule{{.traffic = {{network::Shift{1}}},
                       .bytes = request.size,
                       .repeat = std::int64_t{laps} * request.topology->accelerators()}};
    };
  };
  registry.algorithms.push_back({.name = "relay", .declare = declare_keys});
  // 3 × 4 steps of 1 GB at 100 GB/s.
  EXPECT_THAT(time_with(registry, {"system.collectives={default: relay, relay: {laps: 3}}"}), test::near(120_ms));
  EXPECT_THAT(test::error_of([&] { time_with(registry, {"system.collectives.default=relay"}); }),
              HasSubstr("system.collectives.relay.laps"));
  // Its required key binds only scenarios that name it: 2 × 3/4 GB round a ring.
  EXPECT_THAT(time_with(registry, {"system.collectives.default=ring"}), test::near(15_ms));
}

TEST(AddedAlgorithm, ItsTraitAndNotItsNameGivesEachMemberItsOwnSize) {
  scenario::Registry registry = scenario::Registry::built_in();
  const Scheduler one_by_one = [](const Request& request) { return direct(request, 1); };
  registry.algorithms.push_back({.name = "direct_in_name", .schedule = one_by_one});
  registry.algorithms.push_back({.name = "pairwise", .schedule = one_by_one, .sends_directly = true});
  const auto senders_of = [&](const std::string& name) {
    const scenario::Scenario read = scenario::read_scenario(
        test::document(
            "accelerators: 3\nworkload: {kind: collective, op: all_to_all, size: 1GB}\n" + test::one_switch(),
            {"system.collectives.default=" + name}),
        registry);
    const network::Network network = network::build(read.network, 3);
    Communicator communicator{.shape = shape_of(std::vector{0, 1, 2}, *network.topology)};
    Planner(read.system.collectives, *network.topology, {})
        .plan({.op = Collective::all_to_all, .bytes = 1_GB, .senders = {1, 0.5, 0}}, communicator);
    return communicator.traffic.front().parts.front().senders;
  };
  EXPECT_THAT(senders_of("pairwise"), ElementsAre(1, 0.5, 0));
  EXPECT_THAT(senders_of("direct1"), ElementsAre(1, 0.5, 0));
  EXPECT_THAT(senders_of("direct_in_name"), ElementsAre());
}

TEST(AddedAlgorithm, OneThatSpansAllTiersIsRefusedForAnyOneOfThem) {
  const std::string tier = "{kind: switch, size: 2, bandwidth: 1GB/s}";
  EXPECT_THAT(test::error_of("accelerators: 8\nworkload: {kind: collective, op: all_reduce, size: 1GB}\n"
                             "system: {collectives: {default: [ring, nccl, ring]}}\nnetwork: {tiers: [" +
                             tier + ", " + tier + ", " + tier + "]}"),
              HasSubstr("names nccl for one tier"));
}

// Each message takes `delay` for each accelerator from its sender up to the last.
class DelayBySender final : public network::Backend {
 public:
  DelayBySender(Time delay, const network::Topology& topology) : delay_(delay), topology_(topology) {}

  void start(Time now, const network::Transfer& transfer, std::uint64_t token) override {
    const int steps = topology_.accelerators() - transfer.footprint.ends.value().from;
    inner_->start(now, {.footprint = {delay_ * steps, Bandwidth::unlimited(), {}}}, token);
  }
  Time next(Time now) override { return inner_->next(now); }
  void advance(Time now, std::vector<std::uint64_t>& finished) override { inner_->advance(now, finished); }

 private:
  Time delay_;
  const network::Topology& topology_;
  std::unique_ptr<Backend> inner_ = network::ideal_backend().make({}, {});
};

TEST(AddedBackend, HasKeysOfItsOwnAndSeesTheTopologyAndEachMessagesEnds) {
  scenario::Registry registry = scenario::Registry::built_in();
  const auto declare_keys = [](Fields& fields) -> network::BackendMaker {
    Time delay;
    fields.optional("delay", delay, "The time for each accelerator.");
    return [delay](const network::BackendSite& site) { return std::make_unique<DelayBySender>(delay, site.topology); };
  };
  registry.backends.push_back(
      {.name = "by_sender", .detail = network::LinkDetail::path, .folds = false, .declare = declare_keys});
  // Two rounds, in each of which accelerator 0's messages take 4 × 5 us.
  EXPECT_EQ(time_with(registry,
                      {"network={backend: by_sender, by_sender: {delay: 5us}}", "system.collectives.default=direct"}),
            40_us);
}

}  // namespace
}  // namespace orrery::system
