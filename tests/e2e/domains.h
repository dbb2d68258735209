#pragma once

#include "tests/support/site.h"

namespace sessiongate::test {

// Two subdomains of example.test share the cookie. other.test uses cross-domain SSO, with
// login.example.test as the portal.
struct MultiDomainSite : Site {
  explicit MultiDomainSite(Frontend frontend, const SiteConfig& base = {}) : Site(frontend, base) {
    GateConfig config = gate.get_config();
    config.cookie += "\ndomain = \"example.test\"";
    config.tables += "\n[login]\nhome = \"" + get_portal_url("") + "\"\nsites = [\"" +
                     get_other_domain_url("") + "\"]";
    gate.configure(config);
    gate.stop();
    gate.start();
  }

  [[nodiscard]] std::string get_portal_url(const std::string& path) const {
    return web.get_url(path, "login.example.test");
  }
  [[nodiscard]] std::string get_sibling_url(const std::string& path) const {
    return web.get_url(path, "wiki.example.test");
  }
  [[nodiscard]] std::string get_other_domain_url(const std::string& path) const {
    return web.get_url(path, "other.test");
  }
};

}  // namespace sessiongate::test
