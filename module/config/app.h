#pragma once

#include <string>
#include <string_view>

#include "lib/authz/gate_settings.h"
#include "lib/authz/policy.h"

namespace sessiongate {

// One [app.NAME] table: the app's access policy, and the identity data that it receives.
struct App : GateSettings {
  std::string name;
  Policy policy;
  UrlPatterns logout;

  // The CGI variables that an allow decision depends on, comma-separated.
  std::string vary_variables = {};

  [[nodiscard]] static App read(const ConfigTable& apps, const std::string& name);

  // Returns the name of a configured setting that Apache's mod_authnz_fcgi cannot support, or an
  // empty string.
  [[nodiscard]] std::string_view find_module_only_setting() const;
};

}  // namespace sessiongate
