#include "system/collapse/shared_links.h"

#include <algorithm>
#include <array>

namespace orrery::system {
namespace {

// The groups in blocks that use a link. A block has few slots, so with more users than this some can flow together.
struct LinkUsers {
  static constexpr std::size_t most = 5;

  std::array<GroupClassId, most> groups{};
  std::uint8_t count = 0;
  bool is_contended = false;

  [[nodiscard]] std::span<const GroupClassId> all() const { return std::span(groups).first(count); }
};

bool have_common_member(const std::vector<RankClassId>& some, const std::vector<RankClassId>& others) {
  const bool has_fewer = some.size() < others.size();
  const std::vector<RankClassId>& longer = has_fewer ? others : some;
  return std::ranges::any_of(has_fewer ? some : others,
                             [&](RankClassId rank) { return std::binary_search(longer.begin(), longer.end(), rank); });
}

template <class Visit>
void for_each_link_of(const FoldedJob& folded, GroupClassId group, Visit visit) {
  for (const network::Footprint& footprint : folded.footprints_of(group)) {
    for (const network::Load& load : footprint.loads) visit(load.link);
  }
}

}  // namespace

SharedLinks::SharedLinks(const FoldedJob& folded, const Members& members) : is_contended_(folded.groups.size()) {
  std::vector<LinkUsers> links;
  for (const GroupClassId group : folded.groups.ids()) {
    if (members[group].empty()) continue;
    const auto excludes = [&](GroupClassId other) { return have_common_member(members[group], members[other]); };
    for_each_link_of(folded, group, [&](Index link) {
      if (link >= links.size()) links.resize(link + 1);
      LinkUsers& users = links[link];
      if (users.count > 0 && users.all().back() == group) return;
      if (!users.is_contended && users.count < LinkUsers::most && std::ranges::all_of(users.all(), excludes)) {
        users.groups[users.count] = group;
        ++users.count;
        return;
      }
      users.is_contended = true;
      is_contended_[group.number()] = true;
      for (const GroupClassId other : users.all()) is_contended_[other.number()] = true;
    });
  }

  IdVector<GroupClassId, GroupClassId> last_disturber(folded.groups.size());
  first_disturbed_.reserve(folded.groups.size() + 1);
  for (const GroupClassId group : folded.groups.ids()) {
    const auto add_users = [&](Index link) {
      if (link >= links.size()) return;
      for (const GroupClassId user : links[link].all()) {
        if (is_contended(user) || last_disturber[user] == group) continue;
        last_disturber[user] = group;
        disturbed_.push_back(user);
      }
    };
    if (members[group].empty() && !links.empty()) for_each_link_of(folded, group, add_users);
    first_disturbed_.push_back(disturbed_.size());
  }
}

}  // namespace orrery::system
