#include "module/config/app.h"

#include <algorithm>

#include "lib/authz/method_override.h"
#include "lib/base/text.h"

namespace sessiongate {
namespace {

std::string compute_vary_variables(const App& app) {
  const Policy& policy = app.policy;
  const bool has_network_rule =
      std::ranges::any_of(policy.rules, [](const Rule& rule) { return !rule.networks.empty(); });
  const bool has_method_rule = policy.has_method_rule();
  // Only admissions of a user are repeated, and those do not depend on what is public.
  std::string variables = "HTTP_COOKIE,HTTP_AUTHORIZATION";
  if (has_network_rule) variables += ",REMOTE_ADDR";
  if (has_method_rule || !app.login_cookies.empty()) variables += ",REQUEST_METHOD";
  if (!app.login_cookies.empty()) variables += ",HTTP_HOST,HTTP_ACCEPT";
  if (has_method_rule || !app.logout.empty() || !policy.background.empty()) {
    variables += ",REQUEST_URI";
  }
  if (has_method_rule) {
    for (const std::string_view name : kOverrideVariables) variables.append(",").append(name);
  }
  return variables;
}

}  // namespace

App App::read(const ConfigTable& apps, const std::string& name) {
  if (!is_plain_name(name)) apps.add_error(name, "has a name that " + std::string(kPlainNameRule));
  const ConfigTable table = apps.get_table(name);
  App app{GateSettings::read(table, Secrets::kRead), name, Policy::read(table),
          UrlPatterns(table, "logout")};
  app.vary_variables = compute_vary_variables(app);
  return app;
}

std::string_view App::find_module_only_setting() const {
  if (!policy.public_methods.empty()) return "public";
  if (policy.allows_preflight) return "preflight";
  if (basic_password) return "basic_password";
  if (!login_cookies.empty()) return "login_cookies";
  if (start_secret) return "start_secret";
  return {};
}

}  // namespace sessiongate
