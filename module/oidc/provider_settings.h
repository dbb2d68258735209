#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/config/config_file.h"

namespace sessiongate::oidc {

// Maps a provider's claims to an Identity.
struct ClaimMapping {
  std::string user_claim = "email";
  // Many providers let users choose their own names. With this suffix, "root" becomes "root@corp".
  std::string user_suffix;
  bool trusts_email = false;  // Even without email_verified.

  std::string groups_claim = "groups";
  std::vector<std::string> groups;  // Globs for the groups that the provider may assert.
  std::string group_prefix;

  std::vector<std::string> attributes;
  std::vector<std::string> second_factor_amr;
};

// One [oidc.NAME].
struct ProviderSettings {
  std::string name;
  std::string label;
  std::string issuer;
  std::string client_id;
  std::optional<std::string> client_secret;
  std::vector<std::string> scopes;
  bool requests_userinfo = true;
  bool trusts_prompt = false;  // Trust that prompt=login was obeyed, even without auth_time.

  std::string ca_file;
  std::chrono::seconds timeout{};

  std::vector<std::string> allow;  // Globs for users, or "@group".
  ClaimMapping claims;

  [[nodiscard]] static ProviderSettings read(const ConfigTable& providers, const std::string& name);

  // Returns the Identity::source of this provider's users.
  [[nodiscard]] std::string get_source_name() const;

  [[nodiscard]] bool is_google() const { return issuer == "https://accounts.google.com"; }
};

[[nodiscard]] bool is_loopback_url(std::string_view url);

}  // namespace sessiongate::oidc
