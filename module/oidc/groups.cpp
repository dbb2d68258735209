#include "module/oidc/groups.h"

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/session/identity.h"
#include "module/base/log.h"
#include "module/clients/ldap/ldap_client.h"

namespace sessiongate::oidc {
namespace {

using Names = std::set<std::string>;

// Adds the other names by which a deny rule may refer to `group`. For the path "/a/b" they are its
// segments, "a" and "b", and the paths "/a" and "a/b". For "CORP\a" and "cn=a,dc=corp" it is "a".
void add_aliases(const std::string& group, Names& aliases) {
  if (to_lower_case(group.substr(0, 3)) == "cn=") {
    aliases.insert(get_rdn_value(group));
  } else if (group.contains('\\')) {
    aliases.insert(group.substr(group.rfind('\\') + 1));
  }
  // Bounds the total size of the ancestor paths, which is quadratic in the depth.
  constexpr std::size_t kMaxPathBytes = 256;
  if (!group.contains('/')) return;
  for (std::string_view remainder = group; !remainder.empty();) {
    const std::string_view segment = take_until(remainder, '/');
    aliases.emplace(segment);
    std::string_view path(group.data(), segment.data() + segment.size());
    if (path.size() > kMaxPathBytes) continue;
    aliases.emplace(path);
    if (path.starts_with('/')) aliases.emplace(path.substr(1));
  }
}

// Why the groups claim may lack some of the user's groups. Empty if it is complete.
std::string_view find_incomplete_reason(const Json& claims, const ClaimMapping& mapping) {
  // Entra ID sends one of these in place of a long list.
  if (get_member(claims, "_claim_names").contains(mapping.groups_claim) ||
      (mapping.groups_claim == "groups" && !get_member(claims, "hasgroups").is_null() &&
       get_member(claims, "hasgroups") != false)) {
    return "is marked as overage; have the provider send fewer groups";
  }
  const Json& claim = get_member(claims, mapping.groups_claim);
  // Without `groups`, the provider is not expected to send the claim.
  if (claim.is_null())
    return mapping.groups.empty() ? "" : "is absent; see scopes and groups_claim";
  if (claim.is_string() || (claim.is_array() && std::ranges::all_of(claim, &Json::is_string))) {
    return {};
  }
  return "is not a list of strings; see groups_claim";
}

}  // namespace

void add_groups(Identity& identity, const Json& claims, const Json& userinfo,
                const ClaimMapping& mapping) {
  Names accepted;
  Names aliases;
  for (const std::string& group : get_strings(claims, mapping.groups_claim)) {
    if (!group.empty() && matches_any_glob(mapping.groups, group)) accepted.insert(group);
  }
  for (const Json* document : {&claims, &userinfo}) {
    for (const std::string& group : get_strings(*document, mapping.groups_claim)) {
      aliases.insert(group);
      add_aliases(group, aliases);
    }
  }
  // A single string is one group, but some providers mean a comma-separated list by it.
  const std::string list = get_string(claims, mapping.groups_claim);
  for (std::string_view remainder = list; !remainder.empty();) {
    const std::string group(trim(take_until(remainder, ',')));
    aliases.insert(group);
    add_aliases(group, aliases);
  }

  for (const std::string& group : accepted) {
    identity.groups.push_back(encode_group_name(mapping.group_prefix + group));
  }
  std::vector<std::string> deny_only_names;
  for (const std::string& alias : aliases) {
    if (!alias.empty() && !accepted.contains(alias)) {
      deny_only_names.push_back(mapping.group_prefix + alias);
    }
  }
  set_deny_only_groups(identity, deny_only_names);

  const std::string_view reason = find_incomplete_reason(claims, mapping);
  if (reason.empty()) return;
  mark_groups_incomplete(identity);
  log::warning(
      "the groups of {:?} are incomplete, so every deny of a group applies: the claim {:?} {}",
      identity.user, mapping.groups_claim, reason);
}

}  // namespace sessiongate::oidc
