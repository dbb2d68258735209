#pragma once

#include <string>
#include <vector>

#include "module/accounts/sources/ldap_settings.h"
#include "module/clients/ldap/ldap_client.h"

namespace sessiongate {

struct LdapGroups {
  // Each group's cn. If a group that the user is not in has the same cn, a limit prevents that
  // check, or the cn has the form of a DN, the group's DN instead.
  std::vector<std::string> names;
  // The cn values that were replaced by a DN.
  std::vector<std::string> ambiguous_names;
  // Further names for deny rules, such as those of groups outside group_base or group_filter.
  std::vector<std::string> unlisted_names;
  // Why groups may be missing. Empty if all were read.
  std::string incomplete_reason;
};

// The attributes of the user's entry that read_groups() reads, beside `user_attribute`.
[[nodiscard]] std::vector<std::string> list_membership_attributes();

// Reads the direct, primary and nested groups of `user`. Stops once it has more than
// kMaxGroupCount. Throws SourceDown.
[[nodiscard]] LdapGroups read_groups(const LdapClient& server, const LdapSettings& settings,
                                     const LdapEntry& user);

// Runs one group search, and logs a warning if it would leave every user's groups incomplete.
// Throws SourceDown.
void probe_group_search(const LdapClient& server, const LdapSettings& settings);

}  // namespace sessiongate
