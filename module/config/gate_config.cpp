#include "module/config/gate_config.h"

#include <libpsl.h>

#include <algorithm>
#include <thread>

#include "lib/config/read_options.h"
#include "lib/crypto/keyring.h"
#include "module/accounts/reserved_names.h"

namespace sessiongate {
namespace {

std::vector<ListenAddress> read_listen_addresses(const ConfigTable& root) {
  const auto texts = root.get_string_list("listen");
  if (!root.has_key("listen") || (texts && texts->empty())) {
    root.add_error("listen", R"(is missing; add listen = ["unix:/run/sessiongate/gate.sock"])");
  }
  std::vector<ListenAddress> addresses;
  for (const std::string& text : texts.value_or(std::vector<std::string>())) {
    const bool is_unix = text.starts_with("unix:");
    if (const auto address = is_unix
                                 ? ListenAddress::from_unix_path(root.resolve_path(text.substr(5)))
                                 : ListenAddress::parse_tcp(text)) {
      addresses.push_back(*address);
    } else if (is_unix) {
      root.add_error("listen",
                     "has a socket whose whole path is over 107 bytes; use a shorter one");
    } else {
      root.add_error(
          "listen", "has \"" + text + R"("; write "unix:/path", "127.0.0.1:9191" or "[::1]:9191")");
    }
  }
  return addresses;
}

std::optional<gid_t> read_socket_group(const ConfigTable& root) {
  const auto name = root.get_string("socket_group");
  if (!name) return std::nullopt;
  if (const auto id = find_group_id(*name)) return id;
  root.add_error("socket_group", R"(is no group here; name the web server's, such as "www-data")");
  return std::nullopt;
}

void check_cookie_domain(const ConfigTable& root, const std::string& domain) {
  if (domain.empty() || psl_is_public_suffix(psl_builtin(), domain.c_str()) == 0) return;
  root.get_table("cookie").add_error(
      "domain", "(" + domain + ") is a public suffix, for which browsers keep no cookie; " +
                    "name a domain of your own, or remove it");
}

void check_key_file(const ConfigTable& root, const std::string& path) {
  if (root.get_string("key_file").value_or("").empty()) return;
  try {
    static_cast<void>(Keyring::load(path));
  } catch (const ConfigError& error) {
    root.add_error("key_file", std::string("is unusable: ") + error.what());
  }
}

void reserve_listed_names(const GateConfig& config, const ConfigTable& root) {
  ReservedNames& reserved = config.directory->get_reserved_names();
  for (const auto& [name, app] : config.apps) {
    for (const Rule& rule : app.policy.rules) {
      for (const std::string& entry : rule.subjects.get_entries()) {
        if (rule.is_allow_rule() && entry != "*" && !entry.starts_with('@')) {
          reserved.reserve_name(entry, name);
        }
      }
    }
    reserved.restrict_source(std::string(kAppSourcePrefix) + name, app.start_users,
                             "app." + name + ".start_users");
  }
  for (const auto& provider : config.providers) {
    const oidc::ProviderSettings& settings = provider->get_settings();
    const auto trusted_names =
        root.get_table("oidc").get_table(settings.name).get_string_list("trusted_names");
    // Users choose neither their `sub` nor a verified address, and a suffix names the provider.
    const oidc::ClaimMapping& claims = settings.claims;
    if (claims.user_suffix.empty() && claims.user_claim != "email" && claims.user_claim != "sub") {
      reserved.restrict_source(settings.get_source_name(),
                               trusted_names.value_or(std::vector<std::string>()),
                               "oidc." + settings.name + ".trusted_names");
    }
  }
}

}  // namespace

GateConfig GateConfig::load(const std::string& path) {
  ConfigFile file(path);
  const ConfigTable root = file.get_root();
  GateConfig config;
  config.listen = read_listen_addresses(root);
  config.socket_group = read_socket_group(root);
  // The web server uses several times the gate's CPU time per request, so it needs most cores.
  const unsigned default_thread_count = std::clamp(std::thread::hardware_concurrency() / 4, 1U, 8U);
  config.thread_count =
      static_cast<unsigned>(root.get_integer("threads", 1, 64).value_or(default_thread_count));

  config.store = read_options(root);
  check_key_file(root, config.store.key_file);
  check_cookie_domain(root, config.store.cookie.domain);
  config.directory = std::make_shared<UserDirectory>(root);
  config.providers = oidc::read_providers(root.get_table("oidc"));
  config.throttle = ThrottleSettings::read(root);
  config.login = LoginSettings::read(root.get_table("login"));
  if (!config.login.accepts_passwords && config.providers.empty()) {
    root.get_table("login").add_error("passwords",
                                      "is false, so add an [oidc.NAME] to log in with");
  }
  config.renderer = std::make_shared<TemplateRenderer>(root.get_table("branding"));
  config.audit = audit::Settings::read(root.get_table("audit"));
  config.monitoring_networks = read_networks(root.get_table("monitoring"), "networks");

  const ConfigTable apps = root.get_table("app");
  for (const std::string& name : apps.get_keys()) config.apps.emplace(name, App::read(apps, name));
  if (config.apps.empty()) {
    root.add_error("app", R"(is missing; add a section such as [app.wiki], with allow = ["*"])");
  }
  reserve_listed_names(config, root);

  file.reject_unknown_keys();
  file.throw_if_errors();
  return config;
}

}  // namespace sessiongate
