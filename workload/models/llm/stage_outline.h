#pragma once

#include <boost/container/small_vector.hpp>

#include "workload/models/llm/outline.h"
#include "workload/models/schedules/summary.h"

namespace orrery::workload::llm {

// A layout, with what the outlines of all its stages share.
struct LayoutOutline {
  LayoutOutline(const Settings& the_settings, const Layout& the_layout, const ModelOutline& the_model,
                const DevicePrices& the_device);

  // As places in the model's `modules`.
  [[nodiscard]] std::span<const std::size_t> modules_of(int chunk) const {
    const auto index = static_cast<std::size_t>(chunk);
    return std::span(model.sequence).subspan(chunk_starts[index], chunk_starts[index + 1] - chunk_starts[index]);
  }

  const Settings& settings;
  const Layout& layout;
  const ModelOutline& model;
  const DevicePrices& device;
  std::vector<std::size_t> chunk_starts;  // in the model's sequence, and then its length
};

template <class T>
using ByChunk = boost::container::small_vector<T, 16>;  // for each of a stage's chunks

// What each action does to a stage's memory. Weights that are fetched ahead are left out.
struct StageMemory {
  struct Change {
    double peak = 0;  // above what the action starts with
    double net = 0;
  };

  StageMemory(const LayoutOutline& outline, std::span<const int> own_chunks);

  double resident = 0;
  ByChunk<ByActionKind<Change>> chunks;
};

// The least times of what the stage writer puts in one stage's program, short of its pipeline messages.
struct StageTimes {
  struct Chunk {
    // With all that the rank waits for in an action once its input has come.
    ByActionKind<PassTime> actions;
    // The rest is for data traffic that runs beside the passes.
    double gathered = 0;  // when its first forward pass can end, at the earliest
    double reducing = 0;  // the collectives that sum its gradients
    double tail = 0;      // how long those outlast the pass that makes the gradients
    double fetching = 0;  // ZeRO 3's gathers for one pass
  };

  StageTimes(const LayoutOutline& outline, int stage, std::span<const int> own_chunks, const ModelTimes& times,
             NetworkPrices& network);

  ByChunk<Chunk> chunks;
  double gathering = 0;  // the overlapped gathers at the start of the step
  double reduction = 0;  // after the last pass, where it is not overlapped
  double update = 0;     // from the optimiser to the end of the step
};

}  // namespace orrery::workload::llm
