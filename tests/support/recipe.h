#pragma once

#include <string>

#include "tests/support/site.h"

namespace sessiongate::test {

// One app's directory in examples/, with system paths and addresses replaced by the test's.
class Recipe {
 public:
  // `replacements` holds pairs of a string in the files and its replacement.
  Recipe(std::string app, Fields replacements);

  // Throws if the file is missing, or still contains a system socket or data path.
  [[nodiscard]] std::string load_file(const std::string& name) const;

  // Uses the recipe's nginx.conf and apache.conf. Apache denies access by default, as on Debian.
  [[nodiscard]] SiteConfig make_site_config(const std::string& toml = "sessiongate.toml") const;

 private:
  std::string app_;
  Fields replacements_;
};

// Makes `directory` writable for an app. Apache, if started as root, switches to the user nobody.
void chown_to_nobody(const std::string& directory);

// Returns whether both the response and the gate's log report that `path` needs mod_sessiongate.
[[nodiscard]] bool is_denied_without_module(const Site& site, const std::string& path);

}  // namespace sessiongate::test
