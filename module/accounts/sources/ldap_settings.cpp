#include "module/accounts/sources/ldap_settings.h"

#include <fmt/core.h>

#include "module/clients/server_url.h"

namespace sessiongate {
namespace {

using Strings = std::vector<std::string>;

std::vector<LdapServerSettings> read_servers(const ConfigTable& section) {
  LdapServerSettings access{.ca_file = read_ca_file(section),
                            .bind_dn = section.get_string("bind_dn").value_or(""),
                            .bind_password = section.get_secret("bind_password").value_or(""),
                            .timeout = read_timeout(section)};
  if (access.bind_dn.empty() != access.bind_password.empty()) {
    section.add_error("bind_dn", "and bind_password (or bind_password_file) go together; set both");
  }
  const Strings urls = section.get_string_list("servers").value_or(Strings());
  std::vector<LdapServerSettings> servers;
  for (const std::string& text : urls) {
    const ServerUrl url = ServerUrl::parse(text).value_or(ServerUrl{});
    if ((url.scheme != "ldap" && url.scheme != "ldaps") || !url.user.empty() || !url.path.empty()) {
      break;
    }
    const bool ldaps = url.scheme == "ldaps";
    const int default_port = ldaps ? 636 : 389;
    const bool ipv6 = url.host.find(':') != std::string::npos;
    access.url = text;
    access.address = fmt::format("{}:{}", ipv6 ? '[' + url.host + ']' : url.host,
                                 url.port == 0 ? default_port : url.port);
    access.tls = read_tls(section, url) ? LdapServerSettings::Tls::kStartTls
                                        : LdapServerSettings::Tls::kNone;
    if (ldaps) access.tls = LdapServerSettings::Tls::kImplicit;
    servers.push_back(access);
  }
  if (urls.empty() || servers.size() != urls.size()) {
    section.add_error("servers",
                      R"(must list URLs with no user or path, as ["ldaps://dc1.example.com"])");
  }
  return servers;
}

std::string read_filter(const ConfigTable& section, std::string_view key,
                        const char* default_filter) {
  const std::string filter = section.get_string(key).value_or(default_filter);
  if (filter.empty() || filter.find_first_of("%{") != std::string::npos) {
    section.add_error(key, fmt::format("takes no placeholder, since the name is added to it; write "
                                       "a plain filter such as \"{}\"",
                                       default_filter));
  }
  return filter.starts_with('(') ? filter : '(' + filter + ')';
}

}  // namespace

LdapSettings LdapSettings::read(const ConfigTable& section) {
  const bool is_active_directory = section.get_bool("active_directory").value_or(false);
  const std::string base = section.get_required_string("base", "dc=example,dc=com");
  return {
      .servers = read_servers(section),
      .active_directory = is_active_directory,
      .base = base,
      .user_filter = read_filter(
          section, "user_filter",
          is_active_directory ? "(&(objectCategory=person)(objectClass=user))" : "(objectClass=*)"),
      .user_attribute = section.get_string("user_attribute")
                            .value_or(is_active_directory ? "sAMAccountName" : "uid"),
      .login_attributes =
          section.get_string_list("login_attributes")
              .value_or(is_active_directory ? Strings{"userPrincipalName"} : Strings()),
      .name_attribute = section.get_string("name_attribute").value_or("displayName"),
      .email_attribute = section.get_string("email_attribute").value_or("mail"),
      .extra_attributes = section.get_string_list("attributes").value_or(Strings()),
      .group_base = section.get_string("group_base").value_or(base),
      .group_filter = read_filter(section, "group_filter", "(objectClass=*)"),
      .restricts_groups = section.has_key("group_base") || section.has_key("group_filter"),
      .nested_groups = section.get_bool("nested_groups").value_or(true)};
}

}  // namespace sessiongate
