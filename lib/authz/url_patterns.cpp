#include "lib/authz/url_patterns.h"

#include <algorithm>
#include <filesystem>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

// Returns the forms to which a server or an app may normalize `raw_path`: backslashes replaced by
// slashes, ";parameters" removed (as in Java), and "//", "." and ".." resolved.
std::vector<std::string> get_path_variants(std::string_view raw_path) {
  std::string path = percent_decode(raw_path.substr(0, raw_path.find('#')));
  std::vector<std::string> variants = {path, std::filesystem::path(path).lexically_normal()};
  std::ranges::replace(path, '\\', '/');
  std::string normalized;
  for (std::string_view rest = path; !rest.empty();) {
    std::string_view segment = take_until(rest, '/');
    normalized.append("/").append(take_until(segment, ';'));
  }
  // "/admin/*" must match "/admin", and "/admin" must match "/admin/".
  normalized = std::filesystem::path(normalized + '/').lexically_normal();
  variants.push_back(normalized);
  variants.push_back(normalized.substr(0, normalized.size() - 1));
  return variants;
}

// Parses `query` both with and without ';' as a separator, which older CGI libraries accept.
Form parse_query_variants(std::string_view query) {
  std::string combined(query.substr(0, query.find('#')));
  std::ranges::replace(combined, ';', '&');
  return Form(combined.append("&").append(query));
}

bool has_field(const Form& query, const Form::Field& expected) {
  return std::ranges::any_of(query.get_fields(), [&](const Form::Field& field) {
    return matches_glob(expected.first, std::string(trim(field.first))) &&
           (expected.second.empty() ||
            matches_glob(expected.second, std::string(trim(field.second))));
  });
}

}  // namespace

UrlPatterns::UrlPatterns(const ConfigTable& table, std::string_view key) {
  for (const std::string& text : table.get_string_list(key).value_or(std::vector<std::string>())) {
    if (!text.starts_with('/') && !text.starts_with('*')) {
      table.add_error(key, "has \"" + text + "\", which can match no URL; start it with / or *");
    }
    std::string_view query = text;
    const std::string path = percent_decode(take_until(query, '?'));
    patterns_.push_back({path, Form(query)});
  }
}

bool UrlPatterns::matches(std::string_view target) const {
  if (patterns_.empty()) return false;
  const std::vector<std::string> paths = get_path_variants(take_until(target, '?'));
  const Form query = parse_query_variants(target);
  return std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
    return std::ranges::any_of(
               paths, [&](const auto& path) { return matches_glob(pattern.path, path); }) &&
           std::ranges::all_of(pattern.query.get_fields(),
                               [&](const auto& expected) { return has_field(query, expected); });
  });
}

}  // namespace sessiongate
