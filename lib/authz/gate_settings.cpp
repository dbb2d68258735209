#include "lib/authz/gate_settings.h"

#include <tuple>

#include "lib/base/text.h"

namespace sessiongate {

GateSettings GateSettings::read(const ConfigTable& app, Secrets secrets) {
  const auto read_list = [&](const char* key) {
    return app.get_string_list(key).value_or(std::vector<std::string>());
  };
  const auto read_secret = [&](const std::string& key) -> std::optional<std::string> {
    if (secrets == Secrets::kRead) return app.get_secret(key);
    std::ignore = app.get_string(key);
    std::ignore = app.get_string(key + "_file");
    return std::nullopt;
  };
  GateSettings settings{.pass_groups = app.get_string_list("pass_groups"),
                        .pass_attributes = read_list("pass_attributes"),
                        .basic_password = read_secret("basic_password"),
                        .assertion_enabled = app.get_bool("assertion").value_or(false),
                        .login_cookies = read_list("login_cookies"),
                        .start_secret = read_secret("start_secret"),
                        .start_groups = read_list("start_groups"),
                        .start_users = read_list("start_users")};
  for (const std::string& attribute : settings.pass_attributes) {
    if (!is_plain_name(attribute)) {
      app.add_error("pass_attributes", "has a name that " + std::string(kPlainNameRule));
    }
  }
  if (settings.start_secret && settings.start_secret->size() < 20) {
    app.add_error("start_secret", "is too short; use 20 or more random characters");
  }
  return settings;
}

}  // namespace sessiongate
