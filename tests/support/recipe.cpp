#include "tests/support/recipe.h"

#include <unistd.h>

#include <stdexcept>

namespace sessiongate::test {

Recipe::Recipe(std::string app, Fields replacements)
    : app_(std::move(app)), replacements_(std::move(replacements)) {
  replacements_.emplace_back("unix:/run/fcgiwrap.socket", "@FCGIWRAP@");
}

std::string Recipe::load_file(const std::string& name) const {
  std::string text = read_file(get_source_path("examples/" + app_ + "/" + name));
  for (const auto& [original, replacement] : replacements_)
    text = replace_all(std::move(text), original, replacement);
  if (text.empty() || contains(text, "unix:/run/") || contains(text, " /srv/")) {
    throw std::runtime_error("the test is out of step with " + name + " of " + app_);
  }
  return text;
}

SiteConfig Recipe::make_site_config(const std::string& toml) const {
  return {.gate = {.tables = load_file(toml)},
          .web = {.global = {.apache = "<Directory />\nRequire all denied\n</Directory>"},
                  .host = {.nginx = load_file("nginx.conf"), .apache = load_file("apache.conf")}}};
}

void chown_to_nobody(const std::string& directory) {
  if (geteuid() == 0) run_process_checked({"chown", "-R", "nobody:nogroup", directory});
}

bool is_denied_without_module(const Site& site, const std::string& path) {
  const Response response = site.get(path);
  return response.status == 403 && response.body_contains("mod_sessiongate") &&
         wait_until([&] { return contains(site.gate.get_log(), "load mod_sessiongate"); });
}

}  // namespace sessiongate::test
