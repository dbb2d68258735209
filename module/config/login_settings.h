#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "lib/config/config_file.h"
#include "lib/http/url.h"

namespace sessiongate {

// [login]
struct LoginSettings {
  // The redirect target after a login or logout that has no valid `next` parameter.
  std::string default_page = "/";

  // login.home: the site on which users log in if `sites` span several domains.
  std::optional<Url> portal;

  // Other trusted sites. They are valid redirect targets, and get sessions from `portal` by
  // cross-domain SSO.
  std::vector<Url> sites;

  bool offers_remember_me = true;
  bool accepts_passwords = true;
  bool offers_tokens = true;  // Whether users may create their own.

  // How long after a login its user may change their password, second factor or tokens.
  std::chrono::seconds recent_auth_ttl = std::chrono::minutes(10);

  [[nodiscard]] static LoginSettings read(const ConfigTable& login);
};

}  // namespace sessiongate
