#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/authz/subjects.h"
#include "lib/authz/url_patterns.h"
#include "lib/config/config_file.h"
#include "lib/http/network.h"
#include "sessiongate/http.h"
#include "sessiongate/session.h"

namespace sessiongate {

[[nodiscard]] std::vector<Network> read_networks(const ConfigTable& table, std::string_view key);

// Allows or denies the requests that meet all its conditions. An empty `methods` or `networks`
// matches every request.
struct Rule {
  Subjects subjects;
  std::vector<std::string> methods = {};
  std::vector<Network> networks = {};

  [[nodiscard]] bool is_allow_rule() const {
    return subjects.get_effect() == Subjects::Effect::kAllow;
  }

  // `session` is null for an anonymous client, which only "*" matches.
  [[nodiscard]] bool matches(const Request& request, const Session* session) const;
};

// The access policy of one app.
struct Policy {
  std::vector<Rule> rules;  // The first matching rule decides.
  bool needs_second_factor = false;

  std::vector<std::string> public_methods = {};  // Methods that need no login...
  UrlPatterns require_login = {};                // ...except on these URLs.
  bool allows_preflight = false;

  UrlPatterns background = {};  // Requests that do not extend the session.

  // Reads the access settings of one [app.NAME] table, and records validation errors in `app`.
  [[nodiscard]] static Policy read(const ConfigTable& app);

  [[nodiscard]] bool has_method_rule() const;

  // What the first rule that covers the request says, if any does.
  [[nodiscard]] std::optional<bool> evaluate_rules(const Request& request,
                                                   const Session* session) const;
};

}  // namespace sessiongate
