#pragma once

#include <memory>

#include "lib/config/config_file.h"
#include "module/accounts/sources/source.h"

namespace sessiongate {

// type = "ldap": an LDAP directory or Active Directory. Searches for the user, then binds as them.
[[nodiscard]] std::unique_ptr<Source> make_ldap_source(const ConfigTable& section);

}  // namespace sessiongate
