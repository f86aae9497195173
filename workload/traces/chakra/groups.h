#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/ids.h"

namespace orrery::workload::chakra {

struct NamedGroup {
  std::string name;
  std::vector<std::int64_t> members;  // empty for all ranks

  bool operator==(const NamedGroup&) const = default;
};

// Groups by name, from a groups file or from the PyTorch metadata in a trace.
class GroupTable {
 public:
  // A JSON map from name to a list of ranks.
  static GroupTable read(const std::string& path);
  // Adds the groups in `['[{"pg_name": "0", "ranks": [0, 1]}]']`. Text of any other form adds none.
  void add_pytorch_groups(const std::string& text);

  // "1.0" finds "1", and the other way round. Null if there is no such group.
  [[nodiscard]] std::shared_ptr<const NamedGroup> find(const std::string& name) const;
  // A group that holds `rank` and is `group` moved along the ranks. Null if there is none.
  [[nodiscard]] std::shared_ptr<const NamedGroup> find_sibling(const NamedGroup& group, Rank rank) const;

 private:
  void add(NamedGroup group);

  std::map<std::string, std::shared_ptr<const NamedGroup>> groups_;
};

// Names that are the same number have one spelling.
std::string canonical_group_name(const std::string& name);

}  // namespace orrery::workload::chakra
