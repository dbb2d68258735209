#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "module/clients/timeout_executor.h"

namespace sessiongate {

struct LdapServerSettings {
  enum class Tls : std::uint8_t { kNone, kStartTls, kImplicit };

  std::string url = {};      // For messages.
  std::string address = {};  // HOST:PORT
  Tls tls = Tls::kStartTls;
  std::string ca_file;
  std::string bind_dn;  // If empty, searches are anonymous.
  std::string bind_password;
  std::chrono::seconds timeout{0};
};

struct LdapSearch {
  std::string base;
  std::string filter;
  std::vector<std::string> attributes;
  // Uses the paged results control (RFC 2696).
  bool paged = false;
  // The search ends once it has this many entries. 0 is no limit.
  int max_entries = 0;
};

struct LdapEntry {
  // `attribute` must be one that the search requested.
  [[nodiscard]] const std::vector<std::string>& get_values(const std::string& attribute) const {
    return values.at(attribute);
  }
  // Returns the lexicographically smallest value, since a server may return values in any order.
  [[nodiscard]] std::string get_first_value(const std::string& attribute) const {
    return get_values(attribute).empty() ? "" : get_values(attribute).front();
  }

  std::string dn;
  std::map<std::string, std::vector<std::string>> values;
};

struct LdapResult {
  std::vector<LdapEntry> entries;
  // The base DNs of continuation references: subtrees that other servers hold.
  std::vector<std::string> referral_dns;
  // More entries may match: the search reached `max_entries` or a limit of the server.
  bool truncated = false;
};

// Client of one LDAP server. Thread-safe. Calls throw SourceDown.
class LdapClient {
 public:
  explicit LdapClient(const LdapServerSettings& server_settings);

  [[nodiscard]] LdapResult search(const LdapSearch& query) const;

  // Whether the server lets `dn` bind with `password`.
  [[nodiscard]] bool verify_credentials(const std::string& dn, const std::string& password) const;

 private:
  struct State;
  std::shared_ptr<State> shared_;
  TimeoutExecutor executor_;
};

// Returns the filter "(attribute=value)", with `value` escaped against LDAP injection.
[[nodiscard]] std::string format_equality_filter(std::string_view attribute, std::string value);

// The unescaped value of the first RDN of `dn`: "a,b" for "cn=a\,b,o=test". Empty if `dn` is not a
// distinguished name.
[[nodiscard]] std::string get_rdn_value(const std::string& dn);

}  // namespace sessiongate
