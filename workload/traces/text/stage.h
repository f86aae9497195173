#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "workload/program.h"
#include "workload/traces/text/table.h"

namespace orrery::workload::text {

// What a program's slots stand for. The groups come first.
enum Slot : std::uint8_t {
  all_slot,
  inner_slot,  // a tensor-parallel group, or the network's first dimension
  outer_slot,  // the ranks of a stage that have the same place in their inner groups
  expert_slot,
  expert_data_slot,
  to_next_slot,
  from_previous_slot,
  to_previous_slot,
  from_next_slot,
  slot_count
};
constexpr SlotId id_of(Slot slot) { return SlotId::at(static_cast<Index>(slot)); }
inline constexpr std::size_t group_slots = to_next_slot;

// The rows that a table repeats for each micro-batch.
struct Repeat {
  std::size_t first = 0;
  std::size_t rows = 0;
  int chunks = 1;  // into which an interleaved pipeline cuts them
};

struct StageOptions {
  std::array<int, group_slots> group_sizes{};
  Repeat repeat{};  // for a pipeline
  bool all_gather_is_whole = false;
  double compute_scale = 1;
  double communication_scale = 1;
};

// The group of a layer's collective. `slot_count` if its strategy has no collective in that pass.
Slot slot_of(const Table& table, std::size_t layer, PassName pass);

// One step of a rank in this pipeline stage, which is 0 if there is no pipeline.
Program stage_program(const Table& table, const StageOptions& options, int stage);

}  // namespace orrery::workload::text
