#include "module/oidc/provider_settings.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/url.h"
#include "module/accounts/source_names.h"
#include "module/clients/server_url.h"
#include "module/clients/timeout_executor.h"

namespace sessiongate::oidc {
namespace {

using Strings = std::vector<std::string>;

std::string read_issuer(const ConfigTable& table) {
  std::string issuer = table.get_required_string("issuer", "https://id.example.com");
  if (issuer.empty()) return issuer;
  const std::optional<Url> url = Url::parse(issuer);
  if (!url || issuer.find_first_of("?# ") != std::string::npos) {
    table.add_error("issuer", R"(must be a URL with no query, such as "https://id.example.com")");
  } else if (url->scheme != "https" && !is_loopback_url(issuer)) {
    table.add_error("issuer",
                    "must start with https://, or an on-path attacker could forge a login");
  } else if (issuer.ends_with("/.well-known/openid-configuration")) {
    table.add_error("issuer", "must be given without /.well-known/openid-configuration");
  }
  return issuer;
}

ClaimMapping read_mapping(const ConfigTable& table, const std::string& name) {
  ClaimMapping mapping;
  mapping.user_claim = table.get_string("user_claim").value_or(mapping.user_claim);
  mapping.user_suffix =
      table.get_string("user_suffix").value_or(mapping.user_claim == "email" ? "" : "@" + name);
  mapping.trusts_email = table.get_bool("trust_email").value_or(false);
  mapping.groups_claim = table.get_string("groups_claim").value_or(mapping.groups_claim);
  mapping.groups = table.get_string_list("groups").value_or(Strings());
  mapping.group_prefix = table.get_string("group_prefix").value_or("");
  mapping.attributes = table.get_string_list("attributes").value_or(Strings());
  mapping.second_factor_amr = table.get_string_list("second_factor_amr").value_or(Strings());
  if (table.has_key("groups_claim") && !table.has_key("groups")) {
    table.add_error("groups_claim", R"(does nothing alone; add groups = ["*"] to take all groups)");
  }
  if (!std::ranges::all_of(mapping.attributes, is_plain_name)) {
    table.add_error("attributes", "has a name that " + std::string(kPlainNameRule));
  }
  return mapping;
}

}  // namespace

ProviderSettings ProviderSettings::read(const ConfigTable& providers, const std::string& name) {
  if (!is_plain_name(name) || name.starts_with('.')) {
    providers.add_error(name, "has a name that " + std::string(kPlainNameRule));
  }
  const ConfigTable table = providers.get_table(name);
  ProviderSettings settings{
      .name = name,
      .label = table.get_string("label").value_or(name),
      .issuer = read_issuer(table),
      .client_id = table.get_required_string("client_id", "sessiongate"),
      .client_secret = table.get_secret("client_secret"),
      .scopes = table.get_string_list("scopes").value_or(Strings{"email", "profile"}),
      .requests_userinfo = table.get_bool("userinfo").value_or(true),
      .trusts_prompt = table.get_bool("trust_prompt").value_or(false),
      .ca_file = read_ca_file(table),
      .timeout = read_timeout(table),
      .allow = table.get_string_list("allow").value_or(Strings()),
      .claims = read_mapping(table, name)};
  std::erase(settings.scopes, "openid");
  settings.scopes.insert(settings.scopes.begin(), "openid");
  // There is no default, because anyone can have an account at a public provider.
  if (settings.allow.empty()) {
    table.add_error("allow", R"(is missing; say who may log in, as ["*@example.com"], ["@staff"] )"
                             R"(or, for all of the provider's users, ["*"])");
  }
  return settings;
}

std::string ProviderSettings::get_source_name() const {
  return std::string(kProviderSourcePrefix) + name;
}

bool is_loopback_url(std::string_view url) {
  const std::optional<Url> parsed = Url::parse(url);
  return parsed && is_loopback(strip_port(parsed->authority));
}

}  // namespace sessiongate::oidc
