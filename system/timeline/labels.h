#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "system/timeline/recorder.h"

namespace orrery::system {

// Names a recording's operations and rank classes. Equal labels get one index.
class Labels {
 public:
  explicit Labels(const Recording& recording);

  Index index_of(OpRef op);
  const Label& of(OpRef op) { return list_[index_of(op)]; }
  [[nodiscard]] const std::vector<Label>& list() const { return list_; }
  // "rank 5", or for a class of 32, "pipeline 3: rank 96 (×32)".
  [[nodiscard]] const std::string& class_name(RankClassId rank) const { return class_names_[rank]; }

 private:
  const Recording& recording_;
  std::vector<Label> list_;
  std::map<Label, Index> by_content_;
  std::unordered_map<std::uint64_t, Index> by_origin_;
  IdVector<RankClassId, std::string> class_names_;
};

}  // namespace orrery::system
