#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"
#include "workload/collective.h"
#include "workload/traces/kineto/ids.h"

namespace orrery::workload::kineto {

struct ProcessGroup {
  std::string name;
  std::string description;
  std::string ranks;      // "[0, 1]", which PyTorch cuts short for a large group
  std::int64_t size = 0;  // 0 if the trace does not say, which stands for all ranks

  bool operator==(const ProcessGroup&) const = default;
};

// What a trace says of one NCCL operation.
struct NcclOp {
  std::optional<Collective> op{};  // none for a send, a receive, or an operation that is not known
  std::optional<Bytes> bytes{};    // this rank's input
  ProcessGroupId group{};
};

// Whether a kernel is NCCL's or RCCL's.
bool is_nccl_kernel(std::string_view kernel);

// The size of a tensor whose type is spelt as PyTorch does ("BFloat16") or as C++ does ("long int").
std::optional<Bytes> tensor_bytes(double elements, std::string_view type);

// Empty if they cannot be told.
std::vector<Rank> members_of(const ProcessGroup& group, int world_size);

}  // namespace orrery::workload::kineto
