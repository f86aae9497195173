#include "workload/models/dlrm/step.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/text.h"

namespace orrery::workload::dlrm {
namespace {

enum Slot : Index { index_slot, embedding_slot, host_slot, across_hosts_slot, dense_slot, replica_slot, slot_count };

double both_ways(double bytes, const StorageLink& link) {
  return (link.is_duplex ? 1 : 2) * bytes / link.bandwidth.bytes_per_second;
}

// What all the ranks of a group agree on.
struct GroupTotals {
  Load total;
  std::array<bool, slot_count> uses{};

  GroupTotals(const Model& model, const std::vector<Load>& loads) {
    for (const Load& load : loads) total += load;
    const Layout& layout = model.layout;
    uses[index_slot] = layout.size() > 1 && total.received_ids > 0;
    uses[embedding_slot] = layout.size() > 1 && total.direct + total.scattered > 0;
    uses[host_slot] = layout.ranks_per_host() > 1 && total.host_scattered > 0;
    uses[across_hosts_slot] = layout.hosts() > 1 && total.host_scattered > 0;
    uses[dense_slot] = layout.accelerators > 1;
    uses[replica_slot] = layout.replicas > 1 && total.sharded_bytes > 0;
  }
};

// Writes the program of one position in a replica group.
class StepWriter {
 public:
  StepWriter(const Model& model, const GroupTotals& totals, Index position, const Load& load)
      : model_(model),
        settings_(model.settings),
        software_(settings_.software),
        totals_(totals),
        position_(position),
        load_(load),
        compute_(program_.stream("compute")),
        exchange_(settings_.overlap.embedding ? program_.stream("embedding exchange") : compute_),
        reduce_(settings_.overlap.dense ? program_.stream("dense all-reduce") : compute_) {}

  Program build(const ByStorage<StorageLink>& links) && {
    const Dense& dense = model_.dense;
    const bool has_bottom = model_.has_bottom(position_) && !dense.bottom.empty();
    const bool sends_bottom = has_bottom && software_.bottom_on_one_rank;
    const Bytes buffers = Bytes::from(model_.buffer_bytes(load_));
    const Bytes activations = Bytes::from(model_.activation_bytes(position_));
    program_.hold(Bytes::from(load_.stored[hbm] + model_.dense_bytes(position_)));

    prepare(fetch_seconds(load_, links));
    OpId ready = compute({.name = "lookup", .kernels = {sparse(load_.lookup_bytes)}, .allocates = buffers});
    if (sends_bottom) ready = compute({.name = "bottom MLP", .kernels = forward_pass(dense.bottom)});
    const OpId embeddings = exchange_embeddings(ready);
    if (has_bottom && !sends_bottom) compute({.name = "bottom MLP", .kernels = forward_pass(dense.bottom)});
    compute({.name = "join embeddings", .kernels = {join(settings_.forward_exchange)}, .allocates = activations},
            embeddings);
    compute({.name = "interaction", .kernels = forward_pass(dense.interaction)});
    compute({.name = "top MLP", .kernels = forward_pass(dense.top)});

    backward("top MLP backward", dense.top, true);
    backward("interaction backward", dense.interaction, true);
    const OpId gradients =
        exchange_gradients(compute({.name = "split gradients", .kernels = {join(settings_.backward_exchange)}}));
    reduce_replicated_rows();
    if (sends_bottom) waits_for_ = gradients;
    if (has_bottom) backward("bottom MLP backward", dense.bottom, !sends_bottom);
    reduce_bucket();
    const OpId updated = compute(
        {.name = "sparse update",
         .recorded = software_.id_time.scaled(load_.received_ids) + software_.conflict_time.scaled(load_.longest_run),
         .kernels = {sparse(load_.update_bytes)},
         .frees = buffers + activations},
        gradients);
    // Replica groups average whole shards once in so many steps, and each step bears its share.
    collective("replica sync", Collective::all_reduce, replica_slot, exchange_,
               load_.sharded_bytes / settings_.sharding.sync_every, updated);
    if (const double seconds = sync_seconds(model_, load_, links); seconds > 0) {
      program_.add({.kind = TaskKind::remote_memory,
                    .name = "replica sync beyond HBM",
                    .stream = program_.stream("replica sync"),
                    .recorded = Time::from_seconds(seconds)},
                   {updated});
    }
    compute({.name = "dense update", .kernels = {dense_update()}}, reduced_);
    return std::move(program_).build();
  }

 private:
  [[nodiscard]] Kernel sparse(double bytes) const {
    return {.kind = KernelKind::lookup, .bytes = bytes, .efficiency = software_.lookup_efficiency};
  }
  [[nodiscard]] Kernel streaming(double bytes) const {
    return {.kind = KernelKind::elementwise, .bytes = bytes, .efficiency = software_.elementwise_efficiency};
  }

  // Reads what has arrived, adds up partial sums and sequences, and lays each sample's features side by side.
  [[nodiscard]] Kernel join(Precision exchanged) const {
    return streaming((load_.arrived + load_.kept) * element_bytes(exchanged) +
                     model_.dense.batch * model_.dense.joined_width * element_bytes(settings_.activations()));
  }

  [[nodiscard]] Kernel dense_update() const {
    return streaming(model_.dense_bytes(position_) +
                     model_.dense.sum(&Layer::state_bytes, model_.has_bottom(position_)) +
                     master_weight_bytes * model_.dense.sum(&Layer::parameters, model_.has_bottom(position_)));
  }

  OpId compute(Task task, OpId after = {}) {
    task.kind = TaskKind::compute;
    task.stream = compute_;
    std::erase_if(task.kernels, [](const Kernel& kernel) { return kernel.bytes <= 0; });
    last_compute_ = program_.add(std::move(task), {after, waits_for_});
    waits_for_ = {};
    return last_compute_;
  }

  // Returns `after` if the group is not needed.
  OpId collective(const char* name, Collective op, Slot slot, StreamId stream, double bytes, OpId after,
                  Uneven uneven = Uneven::sent) {
    if (!totals_.uses[slot]) return after;
    return program_.add({.kind = TaskKind::collective,
                         .name = name,
                         .stream = stream,
                         .slot = SlotId::at(Index{slot}),
                         .collective = op,
                         .uneven = uneven,
                         .bytes = Bytes::from(bytes)},
                        {after});
  }

  // What is prefetched belongs to the next step, so nothing in this one waits for it but its end.
  void prepare(double fetch_seconds) {
    const Time host_time = software_.host_time + software_.feature_time.scaled(load_.features);
    if (host_time.ps > 0)
      program_.add({.kind = TaskKind::host, .name = "host", .stream = compute_, .recorded = host_time});
    const Overlap& overlap = settings_.overlap;
    const OpId ids = collective("index exchange", Collective::all_to_all, index_slot,
                                overlap.index ? program_.stream("index exchange") : compute_,
                                load_.received_ids * index_bytes, {}, Uneven::received);
    if (fetch_seconds == 0) return;
    // Misses are known only from the ids, which a prefetching pipeline has had since the step before.
    const bool is_early = overlap.cache && overlap.index;
    program_.add({.kind = TaskKind::remote_memory,
                  .name = "cache fill",
                  .stream = is_early ? program_.stream("cache fill") : compute_,
                  .recorded = Time::from_seconds(fetch_seconds)},
                 {overlap.index ? OpId{} : ids});
  }

  OpId exchange_embeddings(OpId after) {
    const double element = element_bytes(settings_.forward_exchange);
    const auto run = [&](const char* name, Collective op, Slot slot, double elements) {
      after = collective(name, op, slot, exchange_, elements * element, after);
    };
    run("embedding reduce-scatter in host", Collective::reduce_scatter, host_slot, load_.host_scattered);
    run("embedding exchange between hosts", Collective::all_to_all, across_hosts_slot,
        load_.host_scattered / model_.layout.ranks_per_host());
    if (totals_.total.direct > 0) run("embedding exchange", Collective::all_to_all, embedding_slot, load_.direct);
    if (totals_.total.scattered > 0)
      run("embedding reduce-scatter", Collective::reduce_scatter, embedding_slot, load_.scattered);
    return after;
  }

  OpId exchange_gradients(OpId after) {
    const double element = element_bytes(settings_.backward_exchange);
    const auto run = [&](const char* name, Collective op, Slot slot, double elements) {
      after = collective(name, op, slot, exchange_, elements * element, after, Uneven::received);
    };
    if (totals_.total.scattered > 0)
      run("gradient all-gather", Collective::all_gather, embedding_slot, load_.scattered / model_.layout.size());
    if (totals_.total.direct > 0) run("gradient exchange", Collective::all_to_all, embedding_slot, load_.direct);
    const double host_part = load_.host_scattered / model_.layout.ranks_per_host();
    run("gradient exchange between hosts", Collective::all_to_all, across_hosts_slot, host_part);
    run("gradient all-gather in host", Collective::all_gather, host_slot, host_part);
    return after;
  }

  // From the last layer to the first, with an all-reduce whenever a bucket of gradients is full.
  void backward(const char* name, const Layers& layers, bool reduces) {
    std::vector<Kernel> kernels;
    for (std::size_t left = layers.size(); left > 0; --left) {
      const Layer& layer = layers[left - 1];
      kernels.insert(kernels.end(), layer.backward.begin(), layer.backward.end());
      if (reduces) bucket_ += layer.parameters * element_bytes(settings_.activations());
      if (bucket_ < software_.bucket.real()) continue;
      compute({.name = name, .kernels = kernels});
      kernels.clear();
      reduce_bucket();
    }
    if (!kernels.empty()) compute({.name = name, .kernels = std::move(kernels)});
  }

  void reduce_bucket() {
    if (bucket_ == 0) return;
    reduced_ = collective("dense all-reduce", Collective::all_reduce, dense_slot, reduce_, bucket_, last_compute_);
    bucket_ = 0;
  }

  // Their gradients come from the rank's own samples, so they need not wait for the exchange.
  void reduce_replicated_rows() {
    if (load_.replicated_bytes == 0) return;
    const OpId summed = compute({.name = "replicated rows backward",
                                 .recorded = software_.id_time.scaled(std::max(0.0, load_.ids - load_.received_ids)),
                                 .kernels = {sparse(load_.replicated_update_bytes)}});
    reduced_ = collective("replicated rows all-reduce", Collective::all_reduce, dense_slot, reduce_,
                          load_.replicated_bytes, summed);
  }

  const Model& model_;
  const Settings& settings_;
  const Software& software_;
  const GroupTotals& totals_;
  Index position_;
  const Load& load_;
  ProgramBuilder program_;
  StreamId compute_;
  StreamId exchange_;
  StreamId reduce_;
  OpId last_compute_;
  OpId waits_for_;  // a parent of the next compute
  OpId reduced_;
  double bucket_ = 0;
};

}  // namespace

double fetch_seconds(const Load& load, const ByStorage<StorageLink>& links) {
  double seconds = 0;
  for (const Storage tier : {host, pool, ssd}) {
    if (load.fetched_rows[tier] <= 0) continue;
    const double bytes = std::max(load.fetched_bytes[tier], load.fetched_rows[tier] * links[tier].block.real());
    seconds += links[tier].latency.seconds() + both_ways(bytes, links[tier]);
  }
  return seconds;
}

double sync_seconds(const Model& model, const Load& load, const ByStorage<StorageLink>& links) {
  if (model.layout.replicas == 1) return 0;
  double seconds = 0;
  for (const Storage tier : {host, pool, ssd}) {
    if (load.stored[tier] > 0) seconds += both_ways(load.stored[tier], links[tier]);
  }
  return seconds / model.settings.sharding.sync_every;
}

Job make_job(const Model& model, const std::vector<Load>& loads, const ByStorage<StorageLink>& links) {
  const Layout& layout = model.layout;
  const GroupTotals totals(model, loads);
  JobBuilder builder;
  std::vector<ProgramId> programs(loads.size());
  for (Index position = 0; position < loads.size(); ++position) {
    const Load& load = loads[position];
    const bool repeats = position > 1 && load == loads[position - 1];  // the first may differ in its MLPs
    programs[position] =
        repeats ? programs[position - 1] : builder.program(StepWriter(model, totals, position, load).build(links));
  }

  struct Shape {
    const char* name;
    int size;
    int stride;
  };
  const std::array<Shape, slot_count> shapes{
      {{"index", layout.size(), layout.stride()},
       {"embedding", layout.size(), layout.stride()},
       {"host", layout.ranks_per_host(), layout.stride()},
       {"between hosts", layout.hosts(), layout.stride() * layout.ranks_per_host()},
       {"dense", layout.accelerators, 1},
       {"replicas", layout.replicas, layout.replica_stride()}}};
  builder.grid({layout.accelerators, {{layout.stride(), layout.size()}}, std::move(programs)});
  for (Index slot = 0; slot < slot_count; ++slot) {
    const auto& [name, size, stride] = shapes[slot];
    if (totals.uses[slot])
      builder.family({.name = builder.name(name), .axis = {stride, size}, .slot = SlotId::at(slot)});
  }
  double weights = 0;
  for (const Table& table : model.tables) weights += table.weight_bytes();
  return std::move(builder).build(fmt::format("DLRM with {} in {}, batch {}", rounded(Bytes::from(weights)),
                                              counted(std::ssize(model.tables), "table"),
                                              with_commas(model.settings.samples(layout.accelerators))));
}

}  // namespace orrery::workload::dlrm
