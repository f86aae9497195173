#include "workload/traces/chakra/groups.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/input/documents.h"
#include "core/settings.h"
#include "core/text.h"

namespace orrery::workload::chakra {

std::string canonical_group_name(const std::string& name) {
  const std::size_t point = name.find('.');
  const bool is_whole = point != std::string::npos && point > 0 && name.find_first_not_of("0123456789") == point &&
                        name.find_first_not_of('0', point + 1) == std::string::npos;
  return is_whole ? name.substr(0, point) : name;
}

GroupTable GroupTable::read(const std::string& path) {
  const Value document = read_json(path);
  if (!document.is_map()) throw InputError(path + R"(: must map each group's name to its ranks, as in {"1": [0, 1]}.)");
  GroupTable table;
  for (std::size_t i = 0; i < document.keys().size(); ++i) {
    NamedGroup group{document.keys()[i], {}};
    try {
      decode(document.items()[i], {}, group.members);
      std::vector<std::int64_t> sorted = group.members;
      std::ranges::sort(sorted);
      if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
        throw InputError(fmt::format("which names rank {} twice.", *twice));
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: group {} is {}, {}", path, in_quotes(group.name),
                                   document.items()[i].describe(), error.what()));
    }
    if (table.find(group.name))
      throw InputError(
          fmt::format("{}: group {} has the number of an earlier one. Keep one.", path, in_quotes(group.name)));
    table.add(std::move(group));
  }
  return table;
}

void GroupTable::add_pytorch_groups(const std::string& text) {
  if (text.size() < 4 || text.find("pg_name") == std::string::npos) return;
  try {
    const Value entries = parse_json(text.substr(2, text.size() - 4), {});
    for (const Value& entry : entries.items()) {
      const Value* name = entry.find("pg_name");
      const Value* ranks = entry.find("ranks");
      if (name == nullptr || ranks == nullptr) continue;
      NamedGroup group{name->text(), {}};
      decode(*ranks, {}, group.members);
      add(std::move(group));
    }
  } catch (const InputError&) {
    // PyTorch cuts long values short. A collective that needs a lost group says that it is not defined.
    return;
  }
}

void GroupTable::add(NamedGroup group) {
  group.name = canonical_group_name(group.name);
  std::shared_ptr<const NamedGroup>& entry = groups_[group.name];
  entry = std::make_shared<const NamedGroup>(std::move(group));
}

std::shared_ptr<const NamedGroup> GroupTable::find(const std::string& name) const {
  const auto entry = groups_.find(canonical_group_name(name));
  return entry == groups_.end() ? nullptr : entry->second;
}

std::shared_ptr<const NamedGroup> GroupTable::find_sibling(const NamedGroup& group, Rank rank) const {
  for (const auto& [name, other] : groups_) {
    if (std::ranges::find(other->members, rank) == other->members.end()) continue;
    const std::int64_t shift = other->members.front() - group.members.front();
    if (std::ranges::equal(group.members, other->members, [&](auto a, auto b) { return b - a == shift; })) {
      return std::make_shared<const NamedGroup>(NamedGroup{fmt::format("{}+{}", group.name, shift), other->members});
    }
  }
  return nullptr;
}

}  // namespace orrery::workload::chakra
