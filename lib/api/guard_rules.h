#pragma once

#include <string>

#include "lib/authz/policy.h"
#include "sessiongate/guard.h"

namespace sessiongate {

// The settings of an app that a native handler uses.
struct GuardRules {
  Policy policy;
  UrlPatterns logout = {};
};

// Both throw ConfigError.
[[nodiscard]] GuardRules read_guard_rules(const std::string& config_file, const std::string& app);
[[nodiscard]] GuardRules make_guard_rules(const AccessRule& rule);

}  // namespace sessiongate
