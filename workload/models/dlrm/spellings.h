#pragma once

// What PyTorch, TorchRec and FBGEMM call the things that a table's keys name.

#include <string>
#include <string_view>

namespace orrery::workload::dlrm {

// Our word for a `dtype` or a `pooling`: "fp32" for "torch.float32", and "sum" for "PoolingType.MEAN", which moves the
// same bytes. A word that has no other name comes back in lower case.
std::string usual_word(std::string_view word);

// Our key for a heading in the form of `heading_key`: "rows" for "num_embeddings". Any other comes back as it is.
std::string usual_column(std::string_view heading);

}  // namespace orrery::workload::dlrm
