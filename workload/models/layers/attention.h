#pragma once

#include <optional>

#include "workload/models/layers/token_tape.h"

namespace orrery::workload::layers {

// Multi-head latent attention (DeepSeek-V2): queries, keys and values pass through narrow projections.
struct LatentAttention {
  int q_rank = 0;  // 0 projects queries directly
  int kv_rank = 0;
  int rope_dim = 0;
  int value_dim = 0;
};

struct AttentionShape {
  int heads = 1;
  int kv_heads = 1;
  int key_dim = 1;  // with the rotary part of a latent key
  int value_dim = 1;
  bool rotary = false;
  bool qk_norm = false;
  std::optional<LatentAttention> latent{};
};

// Causal self-attention, with the projections before and after it.
void record_attention(TokenTape& tape, const AttentionShape& shape);

}  // namespace orrery::workload::layers
