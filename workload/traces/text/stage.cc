#include "workload/traces/text/stage.h"

#include <algorithm>
#include <utility>

#include "workload/models/schedules/kinds.h"

namespace orrery::workload::text {
namespace {

constexpr std::array pass_names{" forward", " input gradient", " weight gradient"};

// Follows the order in which ASTRA-sim 1.0 and SimAI walk a table. `last_` is what the next operation waits for.
class StageMaker {
 public:
  StageMaker(const Table& table, const StageOptions& options, int stage)
      : table_(table), options_(options), stage_(stage), count_(table.layers.size()) {}

  Program make() && {
    if (table_.strategy == Strategy::micro) {
      for (std::size_t i = 0; i < count_; ++i) await(communicate(i, weight_gradient));
    } else if (table_.strategy == Strategy::dlrm || table_.strategy == Strategy::enhanced_dlrm) {
      run_dlrm();
    } else if (table_.pipeline > 1) {
      run_pipeline();
    } else {
      run_forward(0, count_);
      if (table_.strategy != Strategy::inference) run_backward(0, count_);
    }
    return std::move(builder_).build();
  }

 private:
  void await(OpId op) {
    if (op.exists()) last_ = op;
  }

  void compute(std::size_t index, PassName pass) {
    const Layer& layer = table_.layers[index];
    const Time time = layer.passes[pass].compute.scaled(options_.compute_scale);
    if (time.ps == 0) return;
    last_ = builder_.add(
        {.kind = TaskKind::compute, .name = layer.name + pass_names[pass], .stream = compute_, .recorded = time},
        {last_});
  }

  // Starts the pass's collective, if it has one, and returns what ends it.
  OpId communicate(std::size_t index, PassName pass, int priority = 0) {
    const Layer& layer = table_.layers[index];
    const Pass& work = layer.passes[pass];
    const Slot slot = slot_of(table_, index, pass);
    if (!work.op || slot == slot_count || options_.group_sizes[slot] == 1) return {};
    const int parts = gathers(*work.op) && options_.all_gather_is_whole ? options_.group_sizes[slot] : 1;
    const OpId op = builder_.add({.kind = TaskKind::collective,
                                  .name = layer.name + pass_names[pass],
                                  .slot = id_of(slot),
                                  .collective = *work.op,
                                  .bytes = Bytes::from(work.bytes.real() * options_.communication_scale / parts),
                                  .priority = priority},
                                 {last_});
    const Time update = layer.update.scaled(options_.compute_scale);
    if (update.ps == 0 || table_.strategy == Strategy::micro) return op;
    return builder_.add({.kind = TaskKind::compute, .name = layer.name + " update", .recorded = update}, {op});
  }

  void join(OpId op) {
    if (op.exists()) last_ = builder_.add({.name = "wait"}, {last_, op});
  }

  void run_forward(std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      compute(i, forward);
      await(communicate(i, forward));
    }
  }

  // Weight gradients are exchanged behind all later work, and input gradients at most behind their layer's.
  void run_backward(std::size_t first, std::size_t end) {
    const Strategy strategy = table_.strategy;
    for (std::size_t i = end; i-- > first;) {
      if (strategy == Strategy::data) {
        weights_then_inputs(i);
        continue;
      }
      if (strategy == Strategy::recomputing_transformer && table_.layers[i].starts_recompute) {
        std::size_t checkpoint = i;
        while (!table_.layers[checkpoint].is_checkpoint) --checkpoint;
        run_forward(checkpoint, i);
      }
      compute(i, input_gradient);
      OpId exchange = communicate(i, input_gradient);
      if (strategy == Strategy::transformer || strategy == Strategy::recomputing_transformer) {
        await(exchange);
        exchange = {};
      }
      compute(i, weight_gradient);
      communicate(i, weight_gradient);
      join(exchange);
    }
  }

  // The first layer's input needs no gradient.
  void weights_then_inputs(std::size_t index) {
    compute(index, weight_gradient);
    communicate(index, weight_gradient);
    if (index > 0) compute(index, input_gradient);
  }

  // Layer 0 is the embedding, whose two all-to-alls run behind the bottom MLP.
  void run_dlrm() {
    const auto top = static_cast<std::size_t>(table_.last_bottom_layer) + 1;
    compute(0, forward);
    const OpId exchange = communicate(0, forward, 1);
    run_forward(1, top);
    join(exchange);
    run_forward(top, count_);
    for (std::size_t i = count_; i-- > top;) weights_then_inputs(i);
    communicate(0, input_gradient, 1);
    for (std::size_t i = top; i-- > 0;) weights_then_inputs(i);
  }

  // One pass of a micro-batch through one of the stage's chunks.
  void run_action(const Action& action) {
    const Repeat& repeat = options_.repeat;
    const int stages = table_.pipeline;
    const bool is_forward = action.kind == ActionKind::forward;
    const int chunk = action.chunk / stages;  // among the stage's own
    const auto row = [&](int boundary) {
      return repeat.first + repeat.rows * static_cast<std::size_t>(action.micro_batch) +
             repeat.rows * static_cast<std::size_t>(boundary) / static_cast<std::size_t>(repeat.chunks);
    };
    const bool is_head = stage_ == 0 && chunk == 0;
    const bool is_tail = stage_ == stages - 1 && chunk == repeat.chunks - 1;
    Task message{.kind = TaskKind::receive,
                 .name = is_forward ? "activations" : "gradients",
                 .slot = id_of(is_forward ? from_previous_slot : from_next_slot),
                 .bytes = Bytes::from(table_.pipeline_message.real() * options_.communication_scale)};
    if (!(is_forward ? is_head : is_tail)) last_ = builder_.add(message, {last_});
    if (is_forward) {
      run_forward(row(chunk), row(chunk + 1));
    } else {
      run_backward(row(chunk), row(chunk + 1));
    }
    message.kind = TaskKind::send;
    message.slot = id_of(is_forward ? to_next_slot : to_previous_slot);
    if (!(is_forward ? is_tail : is_head)) builder_.add(message, {last_});
  }

  // Rows outside the repeated ones run once, around the schedule.
  void run_pipeline() {
    const Repeat& repeat = options_.repeat;
    const std::size_t end = repeat.first + repeat.rows * static_cast<std::size_t>(table_.micro_batches);
    run_forward(0, repeat.first);
    const PipelineShape shape{table_.pipeline, repeat.chunks, table_.micro_batches};
    for (const Action& action : one_forward_one_backward(shape, stage_).actions) run_action(action);
    run_forward(end, count_);
    run_backward(end, count_);
    run_backward(0, repeat.first);
  }

  const Table& table_;
  const StageOptions& options_;
  int stage_;
  std::size_t count_;
  ProgramBuilder builder_;
  StreamId compute_ = builder_.stream("compute");
  OpId last_;
};

}  // namespace

Slot slot_of(const Table& table, std::size_t layer, PassName pass) {
  const Layer& row = table.layers[layer];
  if (row.passes[pass].scope != Scope::usual) {
    return row.passes[pass].scope == Scope::expert ? expert_slot : expert_data_slot;
  }
  const bool is_weights = pass == weight_gradient;
  switch (row.strategy) {
    case Strategy::model:
    case Strategy::inference: return is_weights ? slot_count : all_slot;
    case Strategy::model_data: return is_weights ? inner_slot : outer_slot;
    case Strategy::data_model:
    case Strategy::transformer:
    case Strategy::recomputing_transformer: return is_weights ? outer_slot : inner_slot;
    case Strategy::dlrm:
    case Strategy::enhanced_dlrm: return is_weights || layer == 0 ? all_slot : slot_count;
    default: return is_weights ? all_slot : slot_count;
  }
}

Program stage_program(const Table& table, const StageOptions& options, int stage) {
  return StageMaker(table, options, stage).make();
}

}  // namespace orrery::workload::text
