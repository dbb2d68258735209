#include "module/portal/templates/display_text.h"

#include <initializer_list>
#include <utility>

#include "lib/base/text.h"
#include "module/base/time_text.h"

namespace sessiongate {
namespace {

using Patterns = std::initializer_list<std::pair<std::string_view, const char*>>;

std::string find_first_match(std::string_view text, Patterns patterns) {
  for (const auto& [pattern, name] : patterns) {
    if (text.find(pattern) != std::string_view::npos) return name;
  }
  return {};
}

}  // namespace

std::string describe_browser(std::string_view user_agent) {
  // Order matters: a browser's User-Agent also contains the patterns of some later entries.
  const std::string browser = find_first_match(user_agent, {{" Edg", "Edge"},
                                                            {"OPR/", "Opera"},
                                                            {"SamsungBrowser/", "Samsung Internet"},
                                                            {"Firefox/", "Firefox"},
                                                            {"FxiOS/", "Firefox"},
                                                            {"Chrome/", "Chrome"},
                                                            {"CriOS/", "Chrome"},
                                                            {"Safari/", "Safari"}});
  const std::string system = find_first_match(user_agent, {{"Windows", "Windows"},
                                                           {"iPhone", "iPhone"},
                                                           {"iPad", "iPad"},
                                                           {"Android", "Android"},
                                                           {"CrOS", "ChromeOS"},
                                                           {"Mac OS X", "macOS"},
                                                           {"Linux", "Linux"}});
  if (!browser.empty() && !system.empty()) return browser + " · " + system;

  constexpr std::size_t kMaxPrefixBytes = 60;
  std::string_view start = user_agent.substr(0, kMaxPrefixBytes);
  while (!start.empty() && !is_printable_utf8(start)) start.remove_suffix(1);  // Partial UTF-8.
  return std::string(start) + (start.size() < user_agent.size() ? "…" : "");
}

std::string format_display_time(std::chrono::system_clock::time_point time) {
  return format_display_date(time) + ' ' + format_iso_time(time).substr(11, 5) + " UTC";
}

std::string format_display_date(std::chrono::system_clock::time_point time) {
  return format_iso_time(time).substr(0, 10);
}

std::string format_in_groups_of_four(std::string_view key) {
  std::string grouped;
  for (std::size_t offset = 0; offset < key.size(); offset += 4) {
    grouped.append(offset == 0 ? "" : " ").append(key.substr(offset, 4));
  }
  return grouped;
}

}  // namespace sessiongate
