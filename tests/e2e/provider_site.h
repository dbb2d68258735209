#pragma once

#include <fmt/core.h>

#include <string>

#include "tests/support/browser.h"
#include "tests/support/oidc_provider.h"
#include "tests/support/site.h"

namespace sessiongate::test {

inline constexpr const char* kAllowAll = "allow = [\"*\"]\n";

inline std::string format_oidc_section(const std::string& name, const std::string& issuer,
                                       const std::string& extra_settings) {
  return fmt::format("[oidc.{}]\nissuer = \"{}\"\nclient_id = \"{}\"\n{}\n", name, issuer,
                     OidcProvider::kClientId, extra_settings);
}

// A site whose provider "corp" is running.
struct ProviderSite {
  explicit ProviderSite(const std::string& settings = kAllowAll,
                        Frontend frontend = Frontend::kNginx, bool tls = false,
                        const WebConfig& web = {})
      : provider(tls), site(frontend, {.web = web}) {
    site.gate.get_directory().write("secret", std::string(OidcProvider::kClientSecret) + "\r\n");
    configure(settings);
    start_provider();
  }

  void start_provider() { provider.start(site.get_url("/_gate/oidc/corp/callback")); }

  void configure(const std::string& settings, const std::string& timeout = "50s") {
    GateConfig config = site.gate.get_config();
    config.tables = format_oidc_section(
        "corp", provider.get_issuer(),
        fmt::format("client_secret_file = \"secret\"\ntimeout = \"{}\"\n{}", timeout, settings));
    site.gate.configure(config);
    site.gate.stop();
    site.gate.start();
  }

  Response sign_in(Browser& browser, const std::string& name = "dee") const {
    const Response form = browser.open(site.get_url("/_gate/oidc/corp?next=/wiki/"));
    return browser.submit(form, {{"login", name}, {"password", "any"}});
  }
  [[nodiscard]] Response sign_in(const std::string& name = "dee") const {
    Browser browser;
    return sign_in(browser, name);
  }

  // Returns the callback URL that the provider redirects to. `browser` must have a session at the
  // provider.
  [[nodiscard]] std::string get_callback_url(Browser& browser,
                                             const std::string& query = "") const {
    const Response redirect = browser.send({.url = site.get_url("/_gate/oidc/corp" + query)});
    return browser.send({.url = redirect.get_header("Location")}).get_header("Location");
  }

  [[nodiscard]] bool wait_for_log(const std::string& text) const {
    return wait_until([&] { return contains(site.gate.get_log(), text); });
  }

  OidcProvider provider;
  Site site;
};

inline std::string get_remote_user(const Response& page) {
  return page.parse_echo().get_header("Remote-User");
}

}  // namespace sessiongate::test
