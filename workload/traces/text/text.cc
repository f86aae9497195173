#include "workload/traces/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/text.h"
#include "workload/traces/text/stage.h"

namespace orrery::workload {
namespace {

using namespace text;

constexpr std::int64_t max_stage_rows = 2'000'000;  // over all stages

bool is_transformer(const Table& table) {
  return table.strategy == Strategy::transformer || table.strategy == Strategy::recomputing_transformer;
}

// The longest run of rows whose names repeat once for each micro-batch. Their times may differ.
Repeat find_repeat(const Table& table, const std::string& path) {
  const std::vector<Layer>& layers = table.layers;
  const auto batches = static_cast<std::size_t>(table.micro_batches);
  if (batches == 1) return {0, layers.size()};
  constexpr std::size_t most_other_rows = 256;
  for (std::size_t rows = layers.size() / batches; rows > 0 && rows * batches + most_other_rows >= layers.size();
       --rows) {
    std::size_t run = 0;
    for (std::size_t i = rows; i < layers.size(); ++i) {
      run = layers[i].name == layers[i - rows].name ? run + 1 : 0;
      if (run == rows * (batches - 1)) return {i + 1 - rows * batches, rows};
    }
  }
  throw InputError(
      fmt::format("{}: has pp {} and ga {}, but no run of layer names repeats {} times, so the micro-batches of "
                  "the pipeline cannot be told apart.",
                  path, table.pipeline, batches, batches));
}

Repeat plan_pipeline(const Table& table, const std::string& path, Warnings& warnings) {
  if (!is_transformer(table)) throw InputError(path + ": has pp above 1, which needs a HYBRID_TRANSFORMER strategy.");
  if (table.pipeline * std::ssize(table.layers) > max_stage_rows) {
    throw InputError(
        fmt::format("{}: its layers times its stages pass the limit of {}.", path, with_commas(max_stage_rows)));
  }
  Repeat repeat = find_repeat(table, path);
  const bool interleaves =
      table.micro_batches % table.pipeline == 0 && std::cmp_less_equal(table.virtual_stages, repeat.rows);
  if (interleaves) repeat.chunks = table.virtual_stages;
  warnings.add("pipeline_inferred",
               fmt::format("{}: each of {} stages runs the whole table, one forward and one backward at a time, taking "
                           "{} from layer {} on as a micro-batch, in {}.{}",
                           path, table.pipeline, counted(static_cast<std::int64_t>(repeat.rows), "row"), repeat.first,
                           counted(repeat.chunks, "chunk"),
                           repeat.chunks == table.virtual_stages
                               ? ""
                               : " vpp is not used: it needs ga to be a multiple of pp, and a row for each chunk."));
  return repeat;
}

// ASTRA-sim counts one rank's part of an all-gather, and SimAI the whole array. A table does not say whose it is.
bool gather_is_whole(const LayerTable& settings, const Table& table, Warnings& warnings) {
  using Size = LayerTable::GatherSize;
  if (settings.all_gather_size != Size::automatic) return settings.all_gather_size == Size::whole;
  if (table.accelerators) return true;
  const bool is_whole =
      table.strategy == Strategy::recomputing_transformer && std::ranges::none_of(table.layers, &Layer::is_checkpoint);
  const auto has_gather = [](const Layer& layer) {
    return std::ranges::any_of(layer.passes, [](const Pass& pass) { return pass.op == Collective::all_gather; });
  };
  if (std::ranges::any_of(table.layers, has_gather)) {
    warnings.add(
        "all_gather_size_inferred",
        fmt::format("{}: the size of an ALLGATHER is taken as {}. If it is not, set workload.all_gather_size: {}.",
                    settings.path.text, is_whole ? "the whole array, as in SimAI" : "one rank's input, as in ASTRA-sim",
                    is_whole ? "input" : "whole"));
  }
  return is_whole;
}

// Finds which groups the layers use, and warns of collectives that will not run.
std::array<bool, group_slots> used_groups(const Table& table, const std::string& path, Warnings& warnings) {
  std::array<bool, group_slots> used{};
  for (std::size_t i = 0; i < table.layers.size(); ++i) {
    for (const PassName pass : {forward, input_gradient, weight_gradient}) {
      if (!table.layers[i].passes[pass].op) continue;
      if (const Slot slot = slot_of(table, i, pass); slot != slot_count) {
        used[slot] = true;
        continue;
      }
      warnings.add("collective_ignored",
                   fmt::format("{}: layer {} has a collective in a pass where its strategy has no "
                               "group. Such collectives are not run.",
                               path, in_quotes(table.layers[i].name)));
    }
  }
  return used;
}

struct Spacing {
  const char* name;
  int size;
  int stride;
};

std::array<Spacing, group_slots> lay_out(const Table& table, const std::array<bool, group_slots>& used,
                                         const Context& context) {
  const int ranks = context.accelerators;
  int inner = is_transformer(table) ? table.tensor : 1;
  if (!is_transformer(table) && (used[inner_slot] || used[outer_slot])) {
    inner = context.dimensions.empty() ? ranks : std::min(ranks, context.dimensions.front());
  }
  const int expert = used[expert_slot] || used[expert_data_slot] ? table.expert : 1;
  const double unit = 1.0 * inner * expert * table.pipeline;
  if (unit > ranks || ranks % static_cast<int>(unit) != 0) {
    throw SettingError(
        "accelerators",
        fmt::format("is {}, but the table needs a multiple of {}: {} {}, times ep {}, times pp {}.", ranks, unit,
                    is_transformer(table) ? "model_parallel_NPU_group" : "the network's first tier of", inner, expert,
                    table.pipeline));
  }
  const int outer = ranks / inner / table.pipeline;
  return {{{"all", ranks, 1},
           {is_transformer(table) ? "tensor" : "inner", inner, 1},
           {is_transformer(table) ? "data" : "outer", outer, inner},
           {"expert", expert, inner},
           {"expert_data", outer / expert, inner * expert}}};
}

}  // namespace

void declare(Fields& fields, LayerTable& settings) {
  fields.required("path", settings.path, "A layer table of ASTRA-sim 1.0 or SimAI.");
  fields.choice("all_gather_size", settings.all_gather_size, {"auto", "input", "whole"},
                "What an ALLGATHER's size counts: one rank's input, as in ASTRA-sim, or the whole array, as in SimAI.");
  fields.optional("compute_scale", settings.compute_scale, "Multiplies the time of all compute.");
  fields.optional("communication_scale", settings.communication_scale, "Multiplies the size of collectives and sends.");
}

Job make_job(const LayerTable& settings, const Table& table, const Context& context) {
  const std::string& path = settings.path.text;
  const int ranks = context.accelerators;
  const std::array<bool, group_slots> used = used_groups(table, path, context.warnings);
  const std::array<Spacing, group_slots> spacings = lay_out(table, used, context);
  StageOptions options{.all_gather_is_whole = gather_is_whole(settings, table, context.warnings),
                       .compute_scale = settings.compute_scale,
                       .communication_scale = settings.communication_scale};
  if (table.pipeline > 1) options.repeat = plan_pipeline(table, path, context.warnings);

  JobBuilder builder;
  std::vector<std::array<GroupId, slot_count>> slots(static_cast<Index>(ranks));
  const auto bind = [&](Rank rank, std::size_t slot, GroupId group) { slots[static_cast<Index>(rank)][slot] = group; };
  for (std::size_t slot = 0; slot < group_slots; ++slot) {
    const auto [name, size, stride] = spacings[slot];
    options.group_sizes[slot] = size;
    if (used[slot] && size == 1 && ranks > 1) {
      context.warnings.add("group_of_one",
                           fmt::format("{}: on {}, each {} group has one member, so its collectives do not run.", path,
                                       counted(ranks, "accelerator"), name));
    }
    for (Rank first = 0; used[slot] && size > 1 && first < ranks; ++first) {
      if (first / stride % size != 0) continue;
      const GroupId group = builder.group(builder.name(name), first, size, stride);
      for (int i = 0; i < size; ++i) bind(first + i * stride, slot, group);
    }
  }
  const int per_stage = ranks / table.pipeline;
  for (Rank rank = 0; rank < ranks - (options.repeat.chunks > 1 ? 0 : per_stage); ++rank) {
    const Rank next = (rank + per_stage) % ranks;
    const GroupId onward = builder.channel(builder.name("pipeline"), rank, next);
    const GroupId back = builder.channel(builder.name("pipeline"), next, rank);
    bind(rank, to_next_slot, onward);
    bind(next, from_previous_slot, onward);
    bind(next, to_previous_slot, back);
    bind(rank, from_next_slot, back);
  }
  ProgramId program;
  for (Rank rank = 0; rank < ranks; ++rank) {
    if (rank % per_stage == 0) program = builder.program(stage_program(table, options, rank / per_stage));
    builder.rank(program, slots[static_cast<Index>(rank)]);
  }
  Job job = std::move(builder).build("Layer table " + std::filesystem::path(path).filename().string());
  if (is_transformer(table)) {
    job.layout = {{"tensor", table.tensor}, {"data", per_stage / table.tensor}, {"pipeline", table.pipeline}};
    job.local_groups = {"tensor"};
  }
  return job;
}

}  // namespace orrery::workload
