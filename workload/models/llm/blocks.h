#pragma once

#include "workload/models/llm/tape.h"

namespace orrery::workload::llm {

// One rank's part in a layer of experts.
struct ExpertShare {
  int experts;
  double load;  // its tokens, against an even share
};

Block embedding_block(const Settings& settings, const Layout& layout);
// With no share, the layer has a dense MLP.
Block layer_block(const Settings& settings, const Layout& layout, std::optional<ExpertShare> share);
// The last norm, the logits and the loss.
Block output_block(const Settings& settings, const Layout& layout);

// Rows of the embedding on each tensor rank: the vocabulary is padded to a multiple of 128 for each.
double vocabulary_rows(const Settings& settings, const Layout& layout);
// A tensor rank's slice of one micro-batch's residual stream.
double slice_bytes(const Settings& settings, const Layout& layout);

}  // namespace orrery::workload::llm
