#include "workload/models/llm/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/ids.h"
#include "core/text.h"

namespace orrery::workload::llm {
namespace {

constexpr Range ranks{1, max_accelerators};
constexpr Range factor{0.001, 1e6};
constexpr Range efficiency{0.001, 1};

// A list of some of `allowed`, which is a part of `names`. Leaves `set` alone if the key is left out.
template <class Enum>
void some_of(Fields& fields, std::string_view key, SetOf<Enum>& set, const std::vector<std::string>& names,
             std::span<const std::string> allowed, std::string_view help) {
  std::optional<std::vector<std::string>> words;
  fields.optional(key, words, fmt::format("{} Any of {}.", help, alternatives(allowed)));
  if (!words) return;
  set = {};
  for (const std::string& word : *words) {
    if (word == "none") continue;
    if (std::ranges::find(allowed, word) == allowed.end()) {
      fields.fail(key, fmt::format("names {}. Did you mean {}? It can list {}.", in_quotes(word),
                                   nearest(word, allowed), alternatives(allowed)));
    }
    set.bits.set(static_cast<std::size_t>(std::ranges::find(names, word) - names.begin()));
  }
}

void declare(Fields& fields, Parallel& parallel) {
  fields.optional("tensor", parallel.tensor, "Ranks that split each matrix.", ranks);
  fields.optional("sequence", parallel.sequence,
                  "Tensor ranks also split the sequence between GEMMs. Left out, the software decides.");
  fields.optional("context", parallel.context, "Ranks that split each sequence.", ranks);
  fields.choice("context_exchange", parallel.context_exchange, {"ring", "all_gather", "all_to_all"},
                "Keys and values pass round a ring or are gathered, or tokens are traded for heads.");
  fields.optional("pipeline", parallel.pipeline, "Stages.", ranks);
  fields.optional("virtual_stages", parallel.virtual_stages, "Chunks of layers on each stage. Several interleave.",
                  ranks);
  fields.choice("schedule", parallel.schedule, {"1f1b", "gpipe", "zero_bubble"}, "The order of a stage's passes.");
  fields.optional("layers", parallel.layers,
                  "Layers in each chunk, in the model's order. Left out, as even as can be.");
  fields.optional("expert", parallel.expert, "Ranks that divide a layer's experts between them.", ranks);
  fields.optional("expert_tensor", parallel.expert_tensor, "Ranks that split each expert. Left out, tensor.", ranks);
  fields.optional("data", parallel.data,
                  "Always accelerators ÷ (tensor × pipeline × context). If given, it is checked.", ranks);
  fields.optional(
      "zero", parallel.zero,
      "Shards optimiser state (1), gradients too (2), or weights too (3: FSDP). Left out, the software decides.",
      {0, 3});
  fields.optional("shard", parallel.shard,
                  "Hybrid sharding: the ranks that share one copy. Left out, all data and context ranks.", ranks);
}

void declare(Fields& fields, Software& software, SetOf<Axis>& overlap) {
  fields.optional("gemm_efficiency", software.gemm_efficiency, "Against the device's best kernel.", efficiency);
  fields.optional("attention_efficiency", software.attention_efficiency, "The same for fused attention.", efficiency);
  fields.optional("elementwise_efficiency", software.elementwise_efficiency, "The same for light operators.",
                  efficiency);
  fields.optional("attention_intensity", software.attention_intensity,
                  "FLOPs for each byte, in fused attention that keeps going back to memory for its blocks.", {1, 1e6});
  fields.optional("step_overhead", software.step_overhead, "Host time in each step that nothing hides.");
  fields.optional("routing_overhead", software.routing_overhead,
                  "The same in each pass through an expert layer, where the host waits for the router's counts.");
  fields.optional("fused_attention", software.fused_attention, "Scores never reach memory, as in FlashAttention.");
  fields.optional("fused_loss", software.fused_loss,
                  "Cross-entropy is one kernel, and makes no fp32 copy of the logits.");
  fields.optional("fused_accumulation", software.fused_accumulation, "The GEMM itself adds to the weights' gradient.");
  fields.optional("recompute_stops_early", software.recompute_stops_early,
                  "Full recomputation ends at the last tensor that is needed, and so leaves out a layer's last GEMM.");
  fields.optional("dropout", software.dropout, "On attention scores and before each residual.");
  fields.optional("fp32_gradients", software.fp32_gradients, "Gradients are kept and exchanged in fp32.");
  fields.optional("asynchronous_backward", software.asynchronous_backward,
                  "Tensor collectives run beside the backward GEMMs that do not need them, whatever overlap says.");
  fields.optional("bucket", software.bucket, "Layers' gradients are exchanged together until they reach this size.");
  fields.optional("prefetch", software.prefetch, "How many layers ahead ZeRO 3 gathers weights.", {0, 10'000});
  fields.optional("zero", software.zero, "The default of parallel.zero.", {0, 3});
  fields.optional("sequence", software.sequence, "The default of parallel.sequence.");
  some_of(fields, "overlap", overlap, axis_names, axis_names, "The default of workload.overlap.");
}

void declare(Fields& fields, WhatIf& what_if) {
  const auto light = std::span(operator_names).subspan(static_cast<std::size_t>(OperatorClass::norm));
  some_of(fields, "fuse", what_if.fuse, operator_names, light,
          "Operators that join a neighbour's kernel, and lose their memory traffic.");
  some_of(fields, "hide", what_if.hide, operator_names, light,
          "Operators that run beside the layer's GEMMs, on what those leave idle.");
  fields.section("speedup", "Divides the time of a class of operators, as sparsity would.", [&](Fields& keys) {
    for (std::size_t i = 0; i < operator_classes; ++i) {
      keys.optional(operator_names[i], what_if.speedup[i], "For that class.", factor);
    }
  });
  fields.section("compression", "Divides bytes that are moved.", [&](Fields& keys) {
    keys.optional("memory", what_if.memory_compression, "Between kernels and device memory.", factor);
    for (std::size_t i = 0; i < axis_names.size(); ++i) {
      keys.optional(axis_names[i], what_if.network_compression[i], "In that parallelism's messages.", factor);
    }
  });
}

void declare(Fields& fields, Routing& routing) {
  fields.optional("skew", routing.skew, "The ith hottest expert draws tokens in proportion to 1 ÷ i^skew.", {0, 20});
  fields.optional("seed", routing.seed, "Decides which experts are hot.");
  fields.optional("load", routing.load,
                  "A file of tokens for each expert, with one row or a row for each expert layer.");
  if (!routing.load.text.empty() && routing.skew > 0) fields.fail("skew", "and load are both given. Keep one.");
  fields.optional("capacity_factor", routing.capacity_factor,
                  "An expert drops tokens past this multiple of an even share.", factor);
  fields.optional("pad", routing.pad, "Every expert's input is padded to its capacity.");
  if (routing.pad && !routing.capacity_factor) fields.fail("pad", "needs a capacity_factor to pad to.");
  fields.choice("rebalance", routing.rebalance, {"none", "move", "duplicate"},
                "Moves experts between ranks to even the load, or first copies the hottest.");
  fields.optional("spares", routing.spares, "Copies that each rank has room for, with duplicate.", {1, 1024});
}

void declare(Fields& fields, Training& training) {
  fields.required("tokens", training.tokens, "Tokens to train on, such as 15e12.", {1, 1e21});
  fields.optional("failures_per_accelerator_year", training.failures_per_accelerator_year,
                  "Any one failure sends the job back to its last checkpoint.", {0, 1e6});
  fields.optional("checkpoint", training.checkpoint, "How long training pauses for a checkpoint.");
  fields.optional("restart", training.restart, "From a failure until training resumes.");
  fields.optional("checkpoint_interval", training.checkpoint_interval,
                  "Training time between checkpoints. Left out, the one that wastes least.", positive);
}

}  // namespace

void declare(Fields& fields, Settings& settings) {
  fields.section("model", "The model's shape.", [&](Fields& keys) { declare(keys, settings.model); });
  fields.required("sequence_length", settings.sequence_length, "Tokens in a sequence.", {1, 1 << 26});
  fields.section("batch", "Sequences in a step. Give global or per_accelerator.", [&](Fields& keys) {
    keys.optional("global", settings.global_batch, "Over all accelerators.", {1, 1e10});
    keys.optional("per_accelerator", settings.batch_per_accelerator, "For weak scaling. It may be a fraction.",
                  {positive.least, 1e6});
    keys.optional("micro", settings.micro_batch, "In one pass. Gradients accumulate over the passes.", {1, 1 << 20});
  });
  fields.choice("precision", settings.precision, precision_names, "With fp8, all but the layers' GEMMs is in bf16.");
  fields.choice("recompute", settings.recompute, {"none", "selective", "full"},
                "What the backward pass works out again: nothing, the core of attention, or whole layers.");
  fields.optional("forward_only", settings.forward_only, "No backward pass and no optimiser.");
  fields.section("parallel", "How the work is divided.", [&](Fields& keys) { declare(keys, settings.parallel); });
  fields.section("software", "What the training stack does, and how well. Presets set it.",
                 [&](Fields& keys) { declare(keys, settings.software, settings.overlap); });
  some_of(fields, "overlap", settings.overlap, axis_names, axis_names,
          "Traffic that runs beside compute; ring attention always does. Left out, the software decides.");
  fields.section_if_given("routing", "How tokens fall on experts. Left out, evenly.",
                          [&](Fields& keys) { declare(keys, settings.routing); });
  fields.section("what_if", "Changes to chips and kernels.", [&](Fields& keys) { declare(keys, settings.what_if); });
  fields.section_if_given("training", "The whole run, for days to train and goodput.",
                          [&](Fields& keys) { declare(keys, settings.training.emplace()); });
}

}  // namespace orrery::workload::llm
