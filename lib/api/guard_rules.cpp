#include "lib/api/guard_rules.h"

#include <tuple>

#include "lib/authz/gate_settings.h"
#include "lib/base/text.h"

namespace sessiongate {
namespace {

Rule make_rule(std::vector<std::string> entries, Subjects::Effect effect) {
  for (std::string& entry : entries) {
    entry = std::string(trim(entry));
    if (const auto error = validate_subject(entry)) throw ConfigError("the guard's rule " + *error);
  }
  return {Subjects(std::move(entries), effect)};
}

}  // namespace

GuardRules read_guard_rules(const std::string& config_file, const std::string& app) {
  ConfigFile file(config_file);
  const ConfigTable apps = file.get_root().get_table("app");
  if (!apps.has_key(app)) {
    throw ConfigError(config_file + " has no [app." + app +
                      "]; add it, or use one of: " + join(apps.get_keys(), ", "));
  }
  const ConfigTable table = apps.get_table(app);
  GuardRules rules{Policy::read(table), UrlPatterns(table, "logout")};
  std::ignore = GateSettings::read(table, GateSettings::Secrets::kSkipped);
  file.reject_unknown_keys(table);
  for (const ConfigTable& rule : table.get_table_array("rules")) file.reject_unknown_keys(rule);
  file.throw_if_errors();
  return rules;
}

GuardRules make_guard_rules(const AccessRule& rule) {
  if (rule.allow.empty()) {
    throw ConfigError(R"(the guard's rule allows nobody; allow "*" for anyone logged in)");
  }
  return {.policy = {.rules = {make_rule(rule.deny, Subjects::Effect::kDeny),
                               make_rule(rule.allow, Subjects::Effect::kAllow)},
                     .needs_second_factor = rule.second_factor}};
}

}  // namespace sessiongate
