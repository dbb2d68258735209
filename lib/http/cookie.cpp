#include "lib/http/cookie.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/url.h"

namespace sessiongate {
namespace {

constexpr std::string_view kBaseName = "sessiongate";

// Apache joins several Cookie lines with ", ", but other sites' values may contain commas. So a
// comma is a separator only before or after a sessiongate cookie.
bool is_own_cookie(std::string_view pair) {
  for (const std::string_view prefix : {"__Host-", "__Secure-"}) {
    if (pair.starts_with(prefix)) pair.remove_prefix(prefix.size());
  }
  if (!pair.starts_with(kBaseName)) return false;
  pair.remove_prefix(kBaseName.size());
  return pair.starts_with('=') || pair.starts_with('-');
}

std::string_view skip_separators(std::string_view text) {
  while (!text.empty() && (text[0] == ' ' || text[0] == ';' || text[0] == ',' || text[0] == '\t')) {
    text.remove_prefix(1);
  }
  return text;
}

std::string_view skip_whitespace(std::string_view text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(" \t")));
}

std::string_view consume_pair(std::string_view& header) {
  header = skip_separators(header);
  // Searching the whole header for one separator at a time would rescan it for every cookie; the
  // window keeps the cost linear in its length.
  std::size_t end = 0;
  for (bool in_pair = true; in_pair && end < header.size();) {
    const std::string_view window = header.substr(end, 256);
    const std::size_t semicolon = window.find(';');
    const std::size_t comma = window.substr(0, semicolon).find(',');
    if (comma == std::string_view::npos) {
      in_pair = semicolon == std::string_view::npos;
      end += in_pair ? window.size() : semicolon;
    } else {
      end += comma;
      in_pair = !is_own_cookie(header) && !is_own_cookie(skip_whitespace(header.substr(end + 1)));
      if (in_pair) ++end;
    }
  }
  const std::string_view pair = header.substr(0, end);
  header.remove_prefix(end);
  return trim(pair);
}

}  // namespace

std::string_view get_cookie_name(const CookieOptions& options) {
  if (!options.secure) return kBaseName;
  return options.domain.empty() ? "__Host-sessiongate" : "__Secure-sessiongate";
}

std::optional<Cookie> consume_cookie(std::string_view& header) {
  std::string_view pair;
  for (bool is_injected = true; is_injected;) {
    const std::string_view separators =
        header.substr(0, header.size() - skip_separators(header).size());
    pair = consume_pair(header);
    // The __Host- prefix guarantees that no other host set the cookie. But any subdomain can set a
    // cookie whose value contains a comma followed by that name.
    is_injected = pair.starts_with("__Host-") && trim(separators).ends_with(',');
  }
  if (pair.empty()) return std::nullopt;
  const std::size_t equals = pair.find('=');
  if (equals == std::string_view::npos) return Cookie{.name = {}, .value = pair};
  return Cookie{.name = pair.substr(0, equals), .value = pair.substr(equals + 1)};
}

std::string_view find_own_cookie(std::string_view header, const CookieOptions& options,
                                 std::string_view suffix) {
  const std::string name = std::string(get_cookie_name(options)).append("-").append(suffix);
  while (const std::optional<Cookie> cookie = consume_cookie(header)) {
    if (cookie->name == name) return cookie->value;
  }
  return {};
}

bool has_session_cookie(std::string_view header, const CookieOptions& options) {
  return header.contains(std::string(get_cookie_name(options)) + '=');
}

bool has_helper_cookie(std::string_view header, const CookieOptions& options) {
  return header.find(std::string(get_cookie_name(options)) + '-') != std::string_view::npos;
}

std::string remove_own_cookies(std::string_view header) {
  std::string others;
  for (std::string_view pair = consume_pair(header); !pair.empty(); pair = consume_pair(header)) {
    if (is_own_cookie(pair)) continue;
    if (!others.empty()) others += "; ";
    others += pair;
  }
  return others;
}

bool is_in_domain(std::string_view host, std::string_view domain) {
  if (domain.empty() || !host.ends_with(domain)) return false;
  return host.size() == domain.size() || host[host.size() - domain.size() - 1] == '.';
}

std::string format_set_cookie(const CookieOptions& options, std::string_view host,
                              const SetCookie& cookie) {
  std::string line(get_cookie_name(options));
  if (!cookie.suffix.empty()) line.append("-").append(cookie.suffix);
  line.append("=").append(cookie.value).append("; Path=/");
  if (!options.domain.empty() && (host.empty() || is_in_domain(host, options.domain))) {
    line.append("; Domain=").append(options.domain);
  }
  if (cookie.value.empty()) {
    line += "; Max-Age=0";
  } else if (cookie.max_age) {
    line.append("; Max-Age=").append(std::to_string(cookie.max_age->count()));
  }
  // Lax, because Strict would require a new login after every link from another site.
  line += "; HttpOnly; SameSite=Lax";
  if (options.secure) line += "; Secure";
  return line;
}

std::string format_session_cookie(const Options& options, std::string_view host_header,
                                  std::string_view value, bool remembered) {
  SetCookie cookie{.value = value};
  if (remembered) cookie.max_age = options.remembered_limits.max_lifetime;
  return format_set_cookie(options.cookie, strip_port(host_header), cookie);
}

}  // namespace sessiongate
