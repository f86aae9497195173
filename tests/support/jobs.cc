#include "tests/support/jobs.h"

#include <fmt/core.h>

#include "study/run/run.h"
#include "system/listener.h"
#include "tests/support/scenarios.h"

namespace orrery::test {
namespace {

using workload::TaskKind;

scenario::Scenario cluster(int accelerators, const std::string& yaml, std::vector<std::string> assignments) {
  assignments.push_back(fmt::format("accelerators={}", accelerators));
  assignments.emplace_back("workload={kind: collective, op: barrier}");
  return scenario::read_scenario(document(yaml, assignments));
}

Result simulate_with(const workload::Job& job, const scenario::Scenario& scenario, const system::Hooks& hooks) {
  Warnings warnings;
  Result result = system::simulate(job, scenario.system, study::build_network(scenario), warnings, hooks);
  result.warnings = warnings.list();
  return result;
}

// A receive's name is its message's number.
struct Arrivals final : system::Listener {
  void begin(const system::PlacedJob& /*placed*/, const system::FoldedJob& /*folded*/) override {}
  void started(Time /*now*/, system::OpRef /*op*/, const workload::Task& /*task*/) override {}
  void flowing(Time /*now*/, system::OpRef /*op*/, const workload::Task& /*task*/) override {}
  void finished(Time now, system::OpRef /*op*/, const workload::Task& task, bool /*was_flowing*/) override {
    if (task.kind == TaskKind::receive) times[std::stoul(task.name)] = now;
  }
  void end(Time /*now*/) override {}

  std::vector<Time> times;
};

// Each accelerator is linked to the next, and to one of two switches.
std::string random_graph(Dice& dice, int ports) {
  std::string links = "{from: left, to: right, bandwidth: 100GB/s}";
  for (int port = 0; port < ports; ++port) {
    links += fmt::format(", {{from: {}, to: {}, bandwidth: 50GB/s, latency: 1us}}", port,
                         2 * port < ports ? "left" : "right");
    if (dice.one_in(4)) links += fmt::format(", {{from: {}, to: {}, bandwidth: 25GB/s}}", port, (port + 1) % ports);
  }
  return "kind: graph, links: [" + links + "]";
}

std::string random_tier(Dice& dice, int ports) {
  const std::string link = fmt::format("bandwidth: {}GB/s, latency: {}us", dice.pick({25, 50, 100}), dice.below(3));
  const int leaf = dice.pick({2, 4});
  switch (dice.below(9)) {
    case 0: return "kind: ring, " + link;
    case 1: return "kind: fully_connected, " + link;
    case 2: return fmt::format("kind: {}, axes: {}, {}", dice.pick({"torus", "mesh"}), dice.pick({2, 3}), link);
    case 3:
      return fmt::format("kind: dragonfly, router_size: {}, group_size: 2, global_links: {}, {}", leaf,
                         dice.pick({1, 4}), link);
    case 4: return random_graph(dice, ports);
    case 5: return fmt::format("kind: switch, rail_only: {}, {}", dice.one_in(2), link);
    default:
      return fmt::format("kind: fat_tree, leaf_size: {}, oversubscription: {}, rails: {}, rail_only: {}, {}{}", leaf,
                         dice.pick({1, 1, 2, 3}), dice.one_in(2), dice.one_in(5),
                         dice.one_in(3) ? "pod_size: 8, core_oversubscription: 2, " : "", link);
  }
}

}  // namespace

Result simulate(const workload::Job& job, const std::string& yaml, const std::vector<std::string>& assignments) {
  return simulate_with(job, cluster(job.ranks(), yaml, assignments), {});
}

network::Network build_network(int accelerators, const std::string& yaml) {
  return study::build_network(cluster(accelerators, "network: {" + yaml + "}", {}));
}

std::string one_switch(const std::string& bandwidth, const std::string& latency) {
  return fmt::format("network: {{tiers: [{{name: fabric, kind: switch, bandwidth: {}, latency: {}}}]}}\n", bandwidth,
                     latency);
}

workload::Job messages_job(int ranks, const std::vector<Message>& messages) {
  workload::JobBuilder job;
  std::vector<workload::ProgramBuilder> programs(static_cast<Index>(ranks));
  std::vector<std::vector<GroupId>> slots(static_cast<Index>(ranks));
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const Message& message = messages[i];
    const GroupId channel = job.channel(job.name("channel"), message.from, message.to);
    const auto add = [&](Rank rank, workload::Task task, Time start) {
      const auto index = static_cast<Index>(rank);
      task.name = std::to_string(i);
      task.slot = SlotId::at(slots[index].size());
      slots[index].push_back(channel);
      programs[index].add(task, {programs[index].add(workload::Task{.recorded = start})});
    };
    add(message.from, {.kind = TaskKind::send, .bytes = message.bytes, .priority = message.priority}, message.start);
    add(message.to, {.kind = TaskKind::receive}, {});
  }
  for (Index rank = 0; rank < programs.size(); ++rank)
    job.rank(job.program(std::move(programs[rank]).build()), slots[rank]);
  return std::move(job).build("messages");
}

std::vector<Time> arrival_times(int ranks, const std::vector<Message>& messages, const std::string& yaml,
                                const std::vector<std::string>& assignments) {
  Arrivals arrivals;
  arrivals.times.resize(messages.size());
  simulate_with(messages_job(ranks, messages), cluster(ranks, yaml, assignments), {{&arrivals}});
  return arrivals.times;
}

std::string random_network(Dice& dice, int accelerators) {
  std::string tiers;
  int sharing = 1;
  int ports = accelerators;
  if (!dice.one_in(4)) {
    const int size = dice.pick({2, 4});
    sharing = dice.one_in(5) ? 2 : 1;
    ports = (accelerators + size - 1) / size * size / sharing;
    tiers = fmt::format("{{name: inner, kind: {}, size: {}, bandwidth: 200GB/s, latency: 0.5us}}, ",
                        dice.pick({"switch", "switch", "ring", "fully_connected"}), size);
  }
  tiers += fmt::format("{{name: outer, accelerators_per_port: {}, {}}}", sharing, random_tier(dice, ports));
  return fmt::format("routing: {}, seed: {}, tiers: [{}]", dice.pick({"even", "even", "ecmp"}), dice.below(100), tiers);
}

}  // namespace orrery::test
