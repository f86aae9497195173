#include "workload/traces/kineto/kineto.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <tuple>

#include "core/text.h"
#include "workload/traces/kineto/replay.h"

namespace orrery::workload {
namespace {

using namespace kineto;

// One of a profiled rank's groups.
struct Membership {
  ProcessGroupId group;  // none if the trace names no group
  std::string name;
  std::vector<Rank> members;
  bool grows;       // with the number of accelerators, as a data-parallel group does
  int ordinal = 0;  // how many of the rank's groups have the same members and come before it
};

using Memberships = IdVector<SlotId, Membership>;

bool is_data_parallel(const std::string& description) {
  const std::string text = lower_case(description);
  const std::vector<std::string> words = split(text, '_');
  return text.find("data_parallel") != std::string::npos || std::ranges::count(words, "dp") > 0;
}

class JobMaker {
 public:
  JobMaker(const Kineto& settings, const Profile& profile, const Context& context)
      : settings_(settings), profile_(profile), context_(context), world_(profile.world_size) {}

  Job make() && {
    context_.warnings.add(profile_.warnings);
    warn_of_stand_ins();
    std::vector<ProgramId> programs(profile_.ranks.size());
    std::vector<Memberships> memberships(programs.size());
    std::vector<GroupId> slots;
    for (Rank rank = 0; rank < context_.accelerators; ++rank) {
      const Index source = profile_.source_of(rank);
      if (!programs[source].exists()) programs[source] = program_of(profile_.ranks[source], memberships[source]);
      slots.clear();
      for (const Membership& membership : memberships[source])
        slots.push_back(group_for(membership, profile_.ranks[source], rank));
      builder_.rank(programs[source], slots);
    }
    if (inferred_waits_ > 0) {
      context_.warnings.add("waits_inferred", fmt::format("The profile does not say which stream waits for which, so "
                                                          "timestamps were used to infer {}.",
                                                          counted(inferred_waits_, "such wait")));
    }
    const std::optional<std::int64_t> number = profile_.ranks.front().step.number;
    const std::filesystem::path path(settings_.path.text);
    return std::move(builder_).build(fmt::format("PyTorch profile {}{}",
                                                 (path.has_filename() ? path : path.parent_path()).filename().string(),
                                                 number ? fmt::format(", step {}", *number) : ""));
  }

 private:
  [[nodiscard]] bool is_recorded() const { return settings_.communication == Kineto::Timing::recorded; }

  void warn_of_stand_ins() const {
    const auto profiled =
        std::ranges::count_if(profile_.ranks, [&](auto& one) { return one.rank < context_.accelerators; });
    if (profiled < context_.accelerators) {
      context_.warnings.add(
          "ranks_copied",
          fmt::format("The profile has this step for {} of {}. The others repeat the work of a profiled rank.{}",
                      profiled, counted(context_.accelerators, "rank"),
                      is_recorded() && std::ssize(profile_.ranks) < world_
                          ? " Recorded times may hold waits for ranks that were not profiled."
                          : ""));
    }
    if (context_.accelerators > world_ && world_ == 1) {
      context_.warnings.add(
          "no_gradient_exchange",
          "The profile is of one rank, so it has no gradient exchange, and none is added. The ranks run side by side.");
    }
    if (is_recorded() && context_.accelerators != world_) {
      context_.warnings.add("recorded_at_another_size",
                            fmt::format("Collectives keep the times that they had among {}. To see what {} do, set "
                                        "workload.communication: simulated.",
                                        counted(world_, "rank"), with_commas(context_.accelerators)));
    }
  }

  // The slot of a transfer's group; none if its members cannot be told.
  SlotId slot_for(ProcessGroupId group, const ProfiledRank& source, Memberships& memberships) const {
    const auto known = std::ranges::find(memberships, group, &Membership::group);
    if (known != memberships.end()) return SlotId::at(known - memberships.begin());
    const ProcessGroup named = !group.exists() ? ProcessGroup{"all", "", "", 0} : source.step.groups[group];
    if (!group.exists() && world_ > 1) {
      context_.warnings.add(
          "groups_inferred",
          source.step.file + " names no process groups, so each collective is taken to span all ranks.");
    }
    std::vector<Rank> members = members_of(named, world_);
    if (!std::ranges::binary_search(members, source.rank)) return {};
    const bool is_all = std::ssize(members) == world_;
    if (!is_all && context_.accelerators % world_ != 0) {
      throw SettingError(
          "accelerators",
          fmt::format("is {}, but the profile has groups within its {}, so it runs only on a multiple of that.",
                      context_.accelerators, counted(world_, "rank")));
    }
    const bool is_described = !named.description.empty() && named.description != "undefined";
    const bool grows = is_all || is_data_parallel(named.description);
    if (!grows && context_.accelerators > world_) {
      context_.warnings.add(
          "groups_repeated",
          fmt::format("Group {} is not described as data-parallel, so it keeps its {}. Only groups "
                      "that are, and those of all ranks, grow.",
                      in_quotes(is_described ? named.description : named.name), counted(named.size, "member")));
    }
    return memberships.add({group, is_described ? named.description : named.name, std::move(members), grows});
  }

  Task task_for(const Launched& work, const ProfiledRank& source, Memberships& memberships) const {
    const Step& step = source.step;
    const NcclOp& nccl_op = step.nccl_ops[work.nccl_op];
    Task task{.kind = nccl_op.op ? TaskKind::collective : TaskKind::send,
              .name = nccl_op.op ? name_of(*nccl_op.op) : step.names[work.name],
              .recorded = from_nanos(work.end - work.start),
              .collective = nccl_op.op.value_or(Collective::all_reduce),
              .bytes = nccl_op.bytes.value_or(Bytes{})};
    if (nccl_op.op) task.slot = slot_for(nccl_op.group, source, memberships);
    if (!task.slot.exists()) {
      context_.warnings.add(
          "transfers_not_matched",
          fmt::format("{}: sends, receives and collectives of unknown members, such as {}, keep their "
                      "recorded times, waiting included, and do not use the network.",
                      step.file, in_quotes(task.name)));
    } else if (!is_recorded() && !nccl_op.bytes && task.collective != Collective::barrier) {
      context_.warnings.add(
          "sizes_missing",
          fmt::format("{}: gives no size for some collectives, such as {}, so they keep their recorded "
                      "times. Profile with record_shapes=True.",
                      step.file, task.name));
    } else if (!is_recorded()) {
      task.recorded.reset();
      // More ranks cut the same array into smaller shards.
      if (gathers(task.collective) && memberships[task.slot].grows) {
        task.bytes = Bytes::from(task.bytes.real() * world_ / context_.accelerators);
      }
    }
    return task;
  }

  ProgramId program_of(const ProfiledRank& source, Memberships& memberships) {
    const Step& step = source.step;
    ReplayOptions options{from_nanos(source.start), settings_.compute_scale, settings_.host_scale};
    for (const Launched& work : step.activities) {
      if (work.nccl_op.exists()) options.nccl_ops.push_back(task_for(work, source, memberships));
    }
    // PyTorch numbers groups as it makes them, so that order is the same on every rank.
    const auto age = [&](const Membership& membership) {
      const std::string name = !membership.group.exists() ? "" : step.groups[membership.group].name;
      return std::tuple(name.size(), name, membership.group.number());
    };
    for (Membership& membership : memberships) {
      for (const Membership& other : memberships)
        membership.ordinal += other.members == membership.members && age(other) < age(membership) ? 1 : 0;
    }
    Replay replay = rebuild(step, options);
    inferred_waits_ += replay.inferred_waits;
    if (step.activities.empty()) {
      context_.warnings.add("no_device_work", step.file +
                                                  " has no kernels in this step, so only the host is replayed. "
                                                  "Profile with ProfilerActivity.CUDA.");
    }
    if (replay.unexplained > from_nanos(step.measured / 100)) {
      context_.warnings.add("delays_unexplained",
                            fmt::format("{}: kernels start {} late in all, for no cause that the trace shows. Those "
                                        "delays are kept as they are.",
                                        step.file, rounded(replay.unexplained)));
    }
    return builder_.program(std::move(replay.program));
  }

  // The members of the group that is to a rank of the profiled run what the membership's group is to its source.
  static std::vector<Rank> moved(const Membership& membership, const ProfiledRank& source, Rank rank, int world) {
    std::vector<Rank> members = membership.members;
    if (std::ranges::binary_search(members, rank)) return members;
    const auto size = static_cast<int>(members.size());
    const Rank stride = size > 1 ? members[1] - members[0] : 1;
    const Rank shift = rank - rank / stride % size * stride - members.front();
    for (Rank& member : members) member += shift;
    if (members.back() - members.front() != (size - 1) * stride || members.back() >= world) {
      throw InputError(
          fmt::format("{}: group {} is not evenly spaced, so this rank cannot stand for rank {}. Add that "
                      "rank's trace.",
                      source.step.file, in_quotes(membership.name), rank));
    }
    return members;
  }

  GroupId group_for(const Membership& membership, const ProfiledRank& source, Rank rank) {
    const bool is_all = std::ssize(membership.members) == world_;
    const Rank copy = membership.grows ? 0 : rank / world_ * world_;
    std::vector<Rank> members = is_all ? std::vector<Rank>() : moved(membership, source, rank % world_, world_);
    GroupId& group = groups_[{members, membership.ordinal, copy}];
    if (group.exists()) return group;
    const GroupNameId name = builder_.name(membership.name);
    if (is_all) {
      group = builder_.group(name, 0, context_.accelerators);
      return group;
    }
    for (Rank& member : members) member += copy;
    const std::size_t size = members.size();
    while (membership.grows && members[members.size() - size] + world_ < context_.accelerators) {
      members.push_back(members[members.size() - size] + world_);
    }
    group = builder_.group(name, members);
    return group;
  }

  const Kineto& settings_;
  const Profile& profile_;
  const Context& context_;
  int world_;
  JobBuilder builder_;
  std::map<std::tuple<std::vector<Rank>, int, Rank>, GroupId> groups_;
  std::int64_t inferred_waits_ = 0;
};

}  // namespace

void declare(Fields& fields, Kineto& settings) {
  fields.required("path", settings.path,
                  "A PyTorch profiler trace, plain or gzipped, or a folder with one for each rank.");
  fields.optional("step", settings.step, "The N of `ProfilerStep#N`. Left out, the first in the profile.");
  fields.choice("communication", settings.communication, {"recorded", "simulated"},
                "With `recorded`, a collective waits for its members, then takes the shortest of their times.");
  fields.optional("compute_scale", settings.compute_scale, "Multiplies the time of compute kernels.");
  fields.optional("host_scale", settings.host_scale, "Multiplies the time of work on the host.");
  fields.optional("align_clocks", settings.align_clocks,
                  "Shifts each rank's timestamps so that collectives end together, for hosts whose clocks differ.");
}

Job make_job(const Kineto& settings, const Profile& profile, const Context& context) {
  return JobMaker(settings, profile, context).make();
}

std::vector<Figure> compare(const Profile& profile, const Result& result) {
  Value ranks = Value::list();
  Time whole;
  double largest = 0;
  Rank furthest = 0;
  for (const ProfiledRank& one : profile.ranks) {
    if (one.rank >= result.accelerators) break;
    const Time start = from_nanos(one.start);
    const Time measured = from_nanos(one.step.measured);
    const Time replayed = result.of_rank(one.rank).finish - start;
    whole = std::max(whole, start + measured);
    const double difference = measured.ps == 0 ? 0 : (replayed - measured).seconds() / measured.seconds();
    if (ranks.items().empty() || std::abs(difference) > std::abs(largest)) {
      largest = difference;
      furthest = one.rank;
    }
    ranks.push(Value::map({{"rank", one.rank},
                           {"start_s", start.seconds()},
                           {"measured_s", measured.seconds()},
                           {"replayed_s", replayed.seconds()}}));
  }
  if (ranks.items().empty()) return {};
  return {{"profile.step_time_s", whole.seconds(), "Measured", rounded(whole)},
          {"profile.largest_difference", largest, "Largest difference",
           fmt::format("{:+.2f}% in the step of rank {}", 100 * largest, furthest)},
          {"profile.ranks", std::move(ranks)}};
}

}  // namespace orrery::workload
