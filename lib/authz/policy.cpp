#include "lib/authz/policy.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

using Effect = Subjects::Effect;
using StringList = std::vector<std::string>;

Subjects read_subjects(const ConfigTable& table, Effect effect) {
  const std::string_view key = effect == Effect::kAllow ? "allow" : "deny";
  StringList entries = table.get_string_list(key).value_or(StringList());
  for (std::string& entry : entries) {
    entry = std::string(trim(entry));
    if (const auto error = validate_subject(entry)) table.add_error(key, *error);
  }
  return {std::move(entries), effect};
}

// Rejects an empty list, which would match every request although it appears to match none.
StringList read_condition(const ConfigTable& table, std::string_view key) {
  const std::optional<StringList> entries = table.get_string_list(key);
  if (entries && entries->empty()) table.add_error(key, "is empty; fill it or remove it");
  return entries.value_or(StringList());
}

StringList read_methods(const ConfigTable& table, std::string_view key) {
  StringList methods = read_condition(table, key);
  for (std::string& method : methods) {
    boost::algorithm::to_upper(method, std::locale::classic());
    if (!is_plain_name(method)) {
      table.add_error(key, "has \"" + method + R"("; each entry is one method, such as "POST")");
    }
  }
  if (std::ranges::count(methods, "GET") > 0) methods.emplace_back("HEAD");
  return methods;
}

Rule read_rule(const ConfigTable& table) {
  if (table.has_key("allow") == table.has_key("deny")) {
    table.add_error("allow", "or deny must be set in each rule, but not both");
  }
  const Subjects allowed = read_subjects(table, Effect::kAllow);
  const Subjects denied = read_subjects(table, Effect::kDeny);
  return {.subjects = table.has_key("allow") ? allowed : denied,
          .methods = read_methods(table, "methods"),
          .networks = read_networks(table, "networks")};
}

}  // namespace

std::vector<Network> read_networks(const ConfigTable& table, std::string_view key) {
  std::vector<Network> networks;
  for (const std::string& text : read_condition(table, key)) {
    if (const auto network = Network::parse(trim(text))) {
      networks.push_back(*network);
    } else {
      table.add_error(key, "has \"" + text + R"("; write an address or "10.0.0.0/8")");
    }
  }
  return networks;
}

bool Rule::matches(const Request& request, const Session* session) const {
  if (!subjects.matches(session)) return false;
  // Case-insensitive: Apache forwards "delete", and many apps treat it as "DELETE".
  if (!methods.empty() && !matches_any_glob(methods, std::string(request.method))) return false;
  if (networks.empty()) return true;
  const std::optional<Network> client = Network::parse(request.address);
  if (!client) return !is_allow_rule();  // An unknown address matches only deny rules.
  return std::ranges::any_of(networks, [&](const Network& net) { return net.contains(*client); });
}

Policy Policy::read(const ConfigTable& app) {
  Policy policy;
  if (!app.has_key("allow") && !app.has_key("rules")) {
    app.add_error("allow",
                  R"(is missing; add allow = ["*"] for anyone logged in, or list who may)");
  }
  policy.rules.push_back({read_subjects(app, Effect::kDeny)});
  for (const ConfigTable& rule : app.get_table_array("rules"))
    policy.rules.push_back(read_rule(rule));
  policy.rules.push_back({read_subjects(app, Effect::kAllow)});
  policy.needs_second_factor = app.get_bool("second_factor").value_or(false);

  policy.public_methods = read_methods(app, "public_methods");
  if (!app.get_bool("public").value_or(false)) {
    if (app.has_key("public_methods"))
      app.add_error("public_methods", "needs public = true beside it");
  } else if (policy.public_methods.empty()) {
    policy.public_methods = {"GET", "HEAD"};
  }
  policy.require_login = UrlPatterns(app, "require_login");
  policy.allows_preflight = app.get_bool("preflight").value_or(false);
  policy.background = UrlPatterns(app, "background");
  return policy;
}

bool Policy::has_method_rule() const {
  return std::ranges::any_of(rules, [](const Rule& rule) { return !rule.methods.empty(); });
}

std::optional<bool> Policy::evaluate_rules(const Request& request, const Session* session) const {
  for (const Rule& rule : rules) {
    if (rule.matches(request, session)) return rule.is_allow_rule();
  }
  return std::nullopt;
}

}  // namespace sessiongate
