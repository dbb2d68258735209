#pragma once

#include <optional>
#include <string>
#include <vector>

#include "module/clients/ldap/ldap_client.h"

namespace sessiongate {

// The attributes that find_inactive_reason() reads.
[[nodiscard]] std::vector<std::string> list_account_state_attributes();

// Returns why the account `entry` is disabled, expired or not yet valid, naming the attribute, or
// std::nullopt if it is active. With `active_directory`, userAccountControl is required. A lockout
// after wrong passwords is ignored: anyone can cause one, and it would revoke the user's sessions.
[[nodiscard]] std::optional<std::string> find_inactive_reason(const LdapEntry& entry,
                                                              bool active_directory);

}  // namespace sessiongate
