#include "module/accounts/sources/source_list.h"

#include <algorithm>
#include <filesystem>

#include "lib/base/user_name.h"
#include "module/accounts/source_names.h"
#include "module/accounts/sources/htpasswd_source.h"
#include "module/accounts/sources/ldap_source.h"
#include "module/accounts/sources/sql_source.h"

namespace sessiongate {
namespace {

// Does not use the section's index, which changes when another section is inserted before it.
std::string get_default_name(const ConfigTable& section, const std::string& type) {
  const auto file = type == "htpasswd" ? section.get_string("file") : std::nullopt;
  return file ? type + ':' + std::filesystem::path(*file).filename().string() : type;
}

}  // namespace

std::vector<NamedSource> read_sources(const ConfigTable& root) {
  std::vector<NamedSource> sources;
  for (const ConfigTable& section : root.get_table_array("users")) {
    const std::string type = section.get_string("type").value_or("");
    const std::string name = section.get_string("name").value_or(get_default_name(section, type));
    std::unique_ptr<Source> source;
    std::optional<std::vector<std::string>> trusted_names;
    if (type == "htpasswd") {
      source = make_htpasswd_source(section);
    } else if (type == "sql") {
      source = make_sql_source(section);
      trusted_names = section.get_string_list("trusted_names").value_or(std::vector<std::string>());
    } else if (type == "ldap") {
      source = make_ldap_source(section);
    } else {
      section.add_error("type", R"(must be "htpasswd", "sql" or "ldap")");
      continue;
    }
    if (make_username_key(name).empty() || name == kAccountsSource ||
        std::ranges::count(sources, name, &NamedSource::name) > 0) {
      section.add_error("name", R"(must tell this source from the others, as in name = "staff")");
    }
    sources.push_back({name, std::move(source), trusted_names});
  }
  return sources;
}

}  // namespace sessiongate
