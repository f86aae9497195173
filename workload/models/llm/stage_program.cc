#include "workload/models/llm/stage_program.h"

#include <deque>

#include "workload/models/llm/data_parallel.h"

namespace orrery::workload::llm {
namespace {

constexpr std::array<const char*, 3> direction_names{" forward", " backward", " weight gradients"};

class StageWriter {
 public:
  StageWriter(const Plan& plan, const Stage& stage)
      : settings_(plan.settings()),
        layout_(plan.layout()),
        stage_(stage),
        data_(plan, writer_),
        actions_(stage_schedule(settings_, layout_, stage.index)),
        overlaps_data_(settings_.overlap.has(Axis::data)),
        gathers_each_step_((layout_.zero == 1 || layout_.zero == 2) && !settings_.forward_only),
        makes_gradients_(settings_.parallel.schedule == PipelineSchedule::zero_bubble ? Direction::weights
                                                                                      : Direction::backward) {
    for (const std::vector<const Block*>& chunk : stage.chunks) buckets_.push_back(buckets_of(chunk));
  }

  Program write() && {
    // The weights that the last step's optimiser made are gathered while this step's first passes run.
    for (std::vector<Bucket>& chunk : buckets_) {
      for (Bucket& bucket : chunk) {
        if (gathers_each_step_ && overlaps_data_ && bucket.weights.all() > 0)
          bucket.gather = data_.gather(bucket.weights);
      }
    }
    for (const Action& action : actions_) act(action);
    if (!settings_.forward_only) update();
    if (const Time overhead = settings_.software.step_overhead; overhead.ps > 0) {
      writer_.launch(writer_.define(
          {.kind = TaskKind::host, .name = "step overhead", .stream = writer_.stream("host"), .recorded = overhead}));
    }
    return std::move(writer_).build(Bytes::from(stage_.resident.all()));
  }

 private:
  // A run of blocks is gathered and reduced as one. Its first block's entry holds all its weights; the rest are empty.
  struct Bucket {
    Weights weights;
    Index gather = no_index;
  };
  // A pipeline message in one direction.
  struct Boundary {
    Index send = no_index;
    Index receive = no_index;
    PassWriter::Defined widen;
  };

  [[nodiscard]] std::vector<Bucket> buckets_of(const std::vector<const Block*>& blocks) const {
    std::vector<Bucket> buckets(blocks.size());
    Weights open;
    for (std::size_t i = blocks.size(); i-- > 0;) {
      open += blocks[i]->weights;
      const bool is_full = open.all() * settings_.gradient_element() >= settings_.software.bucket.real();
      if (is_full || i == 0 || layout_.zero >= 2) buckets[i].weights = std::exchange(open, {});
    }
    return buckets;
  }

  [[nodiscard]] const std::vector<const Block*>& blocks_of(const Action& action) const {
    return stage_.chunks[static_cast<Index>(action.chunk)];
  }
  // The place in its chunk of the action's nth block.
  [[nodiscard]] std::size_t place_of(const Action& action, std::size_t nth) const {
    return action.direction == Direction::forward ? nth : blocks_of(action).size() - 1 - nth;
  }

  void act(const Action& action) {
    const bool is_forward = action.direction == Direction::forward;
    const bool crosses = action.direction != Direction::weights;
    const bool is_first = stage_.index == 0 && action.chunk == 0;
    const bool is_last = stage_.index + 1 == layout_.pipeline && action.chunk + 1 == layout_.virtual_stages;
    const auto micro_batch = static_cast<Index>(action.micro_batch);
    if (crosses && !(is_forward ? is_first : is_last)) {
      const Boundary& in = boundary(is_forward);
      // Interleaved stages form a ring. If their sends block, receives are posted ahead, or a handshake would deadlock.
      const bool posts_ahead = layout_.virtual_stages > 1 && !settings_.overlap.has(Axis::pipeline);
      writer_.wait_for(posts_ahead ? writer_.follow(in.receive, no_index, micro_batch)
                                   : writer_.launch(in.receive, micro_batch));
      writer_.wait_for(std::exchange(blocking_send_, no_index));
      writer_.run(in.widen, micro_batch);
    }
    writer_.wait_for(std::exchange(blocking_send_, no_index));
    for (std::size_t nth = 0; nth < blocks_of(action).size(); ++nth) visit(action, place_of(action, nth));
    if (crosses && !(is_forward ? is_last : is_first)) {
      const Index send = writer_.launch(boundary(is_forward).send, micro_batch);
      if (!settings_.overlap.has(Axis::pipeline)) blocking_send_ = send;
    }
  }

  void visit(const Action& action, std::size_t place) {
    const Block& block = *blocks_of(action)[place];
    const Bucket& bucket = buckets_[static_cast<Index>(action.chunk)][place];
    const auto micro_batch = static_cast<Index>(action.micro_batch);
    if (action.direction == Direction::forward && micro_batch == 0) writer_.wait_for(bucket.gather);
    if (layout_.zero == 3 && action.direction != Direction::weights) fetch();
    writer_.run(defined(block, action.direction), micro_batch);

    const bool is_final = action.micro_batch + 1 == layout_.micro_batches;
    if (action.direction != makes_gradients_ || !(layout_.zero >= 2 || (is_final && overlaps_data_))) return;
    const Index reduce = data_.reduce(bucket.weights, is_final, micro_batch);
    if (!overlaps_data_) writer_.wait_for(reduce);
    if (is_final && reduce != no_index) reductions_.push_back(reduce);
  }

  // ZeRO 3: waits for the next block's weights, and asks for those of the blocks after it.
  void fetch() {
    const auto depth = static_cast<std::size_t>(overlaps_data_ ? settings_.software.prefetch : 0);
    while (fetched_.size() <= depth && next_action_ < actions_.size()) {
      const Action& action = actions_[next_action_];
      if (action.direction == Direction::weights || next_block_ == blocks_of(action).size()) {
        ++next_action_;
        next_block_ = 0;
      } else {
        fetched_.push_back(data_.gather(blocks_of(action)[place_of(action, next_block_++)]->weights));
      }
    }
    writer_.wait_for(fetched_.front());
    fetched_.pop_front();
  }

  void update() {
    writer_.wait_for(blocking_send_);
    for (const Index reduce : reductions_) writer_.wait_for(reduce);
    if (layout_.zero < 2 && !overlaps_data_) writer_.wait_for(data_.reduce(stage_.weights, true));
    const bool is_end = stage_.index == 0 || stage_.index + 1 == layout_.pipeline;
    if (settings_.model.tied_embeddings && layout_.pipeline > 1 && is_end) {
      const double bytes = vocabulary_rows(settings_, layout_) * settings_.model.hidden * settings_.gradient_element();
      exchange("tied embedding", {Axis::pipeline, embedding_slot, Collective::all_reduce,
                                  bytes / (layout_.zero >= 2 ? layout_.dense_sharing.shard : 1)});
    }
    if (stage_.copied_weights > 0) {
      // Copies send their gradients home, and get new weights back.
      const double bytes = stage_.copied_weights * (settings_.gradient_element() + settings_.element());
      exchange("duplicated experts", {Axis::expert, expert_slot, Collective::all_to_all, bytes});
    }
    writer_.run(writer_.define(stage_.optimizer, "optimizer"), no_index);
    if (gathers_each_step_ && !overlaps_data_) writer_.wait_for(data_.gather(stage_.weights));
  }

  void exchange(const char* name, const Transfer& transfer) {
    writer_.run(writer_.define(with_changes({{{.transfer = transfer}}}, settings_.what_if), name), no_index);
  }

  const PassWriter::Defined& defined(const Block& block, Direction direction) {
    const auto [entry, is_new] = passes_.try_emplace({&block, direction});
    if (!is_new) return entry->second;
    Pass pass = block.pass(direction);
    if (direction != Direction::weights) pass.frees += data_.gathered_bytes(block.weights).real();
    if (direction == makes_gradients_) pass.allocates += data_.unreduced_bytes(block.weights).real();
    return entry->second = writer_.define(pass, block.name + direction_names[static_cast<std::size_t>(direction)]);
  }

  // Each tensor rank sends its own slice. Without sequence parallelism, the receivers then gather the whole.
  const Boundary& boundary(bool is_forward) {
    Boundary& known = boundaries_[is_forward ? 0 : 1];
    if (known.send != no_index) return known;
    const std::string what = is_forward ? "activations" : "gradients";
    const double slice = slice_bytes(settings_, layout_);
    const auto end = [&](TaskKind kind, const std::string& name, Slot slot) {
      return writer_.define({.kind = kind,
                             .name = name,
                             .stream = writer_.stream(name),
                             .slot = slot,
                             .bytes = Bytes::from(slice / settings_.what_if.compression(Axis::pipeline))});
    };
    known.send = end(TaskKind::send, "send " + what, is_forward ? activations_out : gradients_out);
    known.receive = end(TaskKind::receive, "receive " + what, is_forward ? activations_in : gradients_in);
    if (layout_.tensor > 1 && !layout_.sequence) {
      const Pass widen{{{.transfer = Transfer{Axis::tensor, tensor_slot, Collective::all_gather, slice}}}};
      known.widen = writer_.define(with_changes(widen, settings_.what_if), "receive " + what);
    }
    return known;
  }

  const Settings& settings_;
  const Layout& layout_;
  const Stage& stage_;
  PassWriter writer_;
  DataParallel data_;
  std::vector<Action> actions_;
  bool overlaps_data_;
  bool gathers_each_step_;
  Direction makes_gradients_;
  std::vector<std::vector<Bucket>> buckets_;  // an entry for each block of each chunk
  std::map<std::pair<const Block*, Direction>, PassWriter::Defined> passes_;
  std::array<Boundary, 2> boundaries_;
  Index blocking_send_ = no_index;  // it runs beside the next receive, and nothing else
  std::vector<Index> reductions_;
  std::deque<Index> fetched_;
  std::size_t next_action_ = 0;  // the first whose weights have not all been asked for
  std::size_t next_block_ = 0;
};

}  // namespace

Program stage_program(const Plan& plan, const Stage& stage) { return StageWriter(plan, stage).write(); }

}  // namespace orrery::workload::llm
