#include "module/config/login_settings.h"

namespace sessiongate {
namespace {

std::optional<Url> read_site(const ConfigTable& table, std::string_view key,
                             const std::string& text) {
  std::optional<Url> url = Url::parse(text);
  if (url && url->target == "/") return url;
  table.add_error(key,
                  "has \"" + text + R"("; write a site with no path, as "https://example.com")");
  return std::nullopt;
}

}  // namespace

LoginSettings LoginSettings::read(const ConfigTable& login) {
  LoginSettings settings;
  if (const auto page = login.get_string("default_page")) {
    if (!page->starts_with('/') && !Url::parse(*page)) {
      login.add_error("default_page", R"(must be a path, such as "/wiki/", or a whole URL)");
    }
    settings.default_page = encode_unsafe_bytes(*page);
  }
  if (const auto portal = login.get_string("home"))
    settings.portal = read_site(login, "home", *portal);
  for (const std::string& text :
       login.get_string_list("sites").value_or(std::vector<std::string>())) {
    if (const auto site = read_site(login, "sites", text)) settings.sites.push_back(*site);
  }
  settings.offers_remember_me = login.get_bool("remember_me").value_or(true);
  settings.accepts_passwords = login.get_bool("passwords").value_or(true);
  settings.offers_tokens = login.get_bool("own_tokens").value_or(true);
  settings.recent_auth_ttl = login.get_duration("fresh_for").value_or(settings.recent_auth_ttl);
  return settings;
}

}  // namespace sessiongate
