#include "workload/traces/kineto/nccl_op.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/text.h"

namespace orrery::workload::kineto {

bool is_nccl_kernel(std::string_view kernel) {
  if (kernel.starts_with("void ")) kernel.remove_prefix(5);
  return kernel.starts_with("nccl") || kernel.starts_with("rccl") || kernel.starts_with("msccl");
}

std::optional<Bytes> tensor_bytes(double elements, std::string_view type) {
  // The first word that the type holds decides.
  static constexpr std::array<std::pair<std::string_view, int>, 17> widths{{
      {"complexdouble", 16},
      {"complex<double", 16},
      {"complex", 8},
      {"float8", 1},
      {"float4", 1},
      {"int8", 1},
      {"16", 2},
      {"64", 8},
      {"half", 2},
      {"short", 2},
      {"double", 8},
      {"long", 8},
      {"float", 4},
      {"int", 4},
      {"char", 1},
      {"byte", 1},
      {"bool", 1},
  }};
  const std::string plain = lower_case(type);
  for (const auto& [word, width] : widths) {
    if (elements >= 0 && plain.find(word) != std::string::npos) return Bytes::from(elements * width);
  }
  return std::nullopt;
}

std::vector<Rank> members_of(const ProcessGroup& group, int world_size) {
  std::vector<Rank> members;
  if (group.size == 0 || group.size == world_size) {
    members.resize(static_cast<Index>(world_size));
    std::iota(members.begin(), members.end(), 0);
    return members;
  }
  if (group.size < 0 || group.size > world_size || group.ranks.size() < 2) return {};
  for (const std::string& item : split(group.ranks.substr(1, group.ranks.size() - 2), ',')) {
    const std::optional<std::int64_t> rank = parse_integer(trimmed(item));
    if (!rank || *rank < 0 || *rank >= world_size) break;
    members.push_back(static_cast<Rank>(*rank));
  }
  // A list that was cut short goes on as it began.
  while (members.size() > 1 && std::ssize(members) < group.size) {
    members.push_back(members.back() + members[1] - members[0]);
    if (members.back() < 0 || members.back() >= world_size) return {};
  }
  std::ranges::sort(members);
  const bool is_whole = std::ssize(members) == group.size && std::ranges::adjacent_find(members) == members.end();
  return is_whole ? members : std::vector<Rank>();
}

}  // namespace orrery::workload::kineto
