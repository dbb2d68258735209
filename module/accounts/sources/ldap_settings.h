#pragma once

#include <string>
#include <vector>

#include "lib/config/config_file.h"
#include "module/clients/ldap/ldap_client.h"

namespace sessiongate {

struct LdapSettings {
  // Reads `section`, and records its validation errors.
  [[nodiscard]] static LdapSettings read(const ConfigTable& section);

  std::vector<LdapServerSettings> servers;
  bool active_directory = false;

  std::string base;
  std::string user_filter;
  std::string user_attribute;
  std::vector<std::string> login_attributes;  // Their values are accepted as login names.
  std::string name_attribute;
  std::string email_attribute;
  std::vector<std::string> extra_attributes;

  std::string group_base;
  std::string group_filter;
  bool restricts_groups = false;  // Whether group_base or group_filter is set.
  bool nested_groups = true;
};

}  // namespace sessiongate
