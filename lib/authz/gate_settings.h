#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/config/config_file.h"

namespace sessiongate {

// The settings of an [app.NAME] table that only the gate uses. A Guard parses them too, so that any
// other key, such as a misspelt "deny", is an error.
struct GateSettings {
  // A native handler uses kSkipped: it needs no app's secrets, and may lack permission to read
  // them.
  enum class Secrets : std::uint8_t { kRead, kSkipped };

  [[nodiscard]] static GateSettings read(const ConfigTable& app, Secrets secrets);

  std::optional<std::vector<std::string>> pass_groups;  // Globs. Unset passes all.
  std::vector<std::string> pass_attributes;
  std::optional<std::string> basic_password;
  bool assertion_enabled = false;
  std::vector<std::string> login_cookies;  // Globs for the names of the app's own cookies.

  std::optional<std::string> start_secret;
  std::vector<std::string> start_groups;  // Globs for the groups that the app may assert.
  std::vector<std::string> start_users;   // Likewise, for users that another app's rules allow.
};

}  // namespace sessiongate
