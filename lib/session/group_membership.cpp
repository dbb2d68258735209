#include "lib/session/group_membership.h"

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "lib/encoding/session_record.h"
#include "lib/session/identity.h"

namespace sessiongate {
namespace {

template <typename Predicate>
bool has_matching_group(std::string_view groups, Predicate matches) {
  while (!groups.empty()) {
    if (matches(take_until(groups, ','))) return true;
  }
  return false;
}

}  // namespace

const GroupIndex& get_group_index(const Session& session) {
  return session.state().group_index.get(
      [&] { return GroupIndex(session.groups(), session.attribute(kDenyOnlyGroupsAttribute)); });
}

bool is_in_group(const Session& session, std::string_view name) {
  const std::string_view groups = session.groups();
  if (groups.size() > GroupIndex::kMaxScannedBytes) return get_group_index(session).contains(name);
  return has_matching_group(groups, [&](std::string_view group) { return group == name; });
}

bool may_be_in_group(const Session& session, std::string_view folded_name) {
  if (has_incomplete_groups(session)) return true;
  const std::string_view groups = session.groups();
  const std::string_view deny_only_groups = session.attribute(kDenyOnlyGroupsAttribute);
  if (groups.size() + deny_only_groups.size() > GroupIndex::kMaxScannedBytes) {
    return get_group_index(session).contains_folded(folded_name);
  }
  const auto matches = [&](std::string_view group) { return has_folded_name(group, folded_name); };
  return has_matching_group(groups, matches) || has_matching_group(deny_only_groups, matches);
}

}  // namespace sessiongate
