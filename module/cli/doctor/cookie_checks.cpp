#include <fmt/core.h>

#include <map>

#include "lib/base/text.h"
#include "lib/http/cookie.h"
#include "module/cli/doctor/diagnostic_context.h"

// The login page sets a cookie with the same attributes as the session cookie.
namespace sessiongate {
namespace {

constexpr const char* kSetCookieRemedy =
    "Stop the web server or load balancer from changing or removing Set-Cookie under /_gate/.";

struct ParsedCookie {
  std::string name;
  std::map<std::string, std::string> attributes;  // In lower case.
};

std::optional<ParsedCookie> find_gate_cookie(const ProbeResponse& response) {
  for (std::string_view line : response.get_header_values("set-cookie")) {
    if (!remove_own_cookies(line.substr(0, line.find(';'))).empty()) continue;
    std::string_view pair = take_until(line, ';');
    ParsedCookie cookie{std::string(take_until(pair, '=')), {}};
    while (!line.empty()) {
      pair = trim(take_until(line, ';'));
      const std::string name = to_lower_case(take_until(pair, '='));
      cookie.attributes[name] = to_lower_case(pair);
    }
    return cookie;
  }
  return std::nullopt;
}

// Browsers accept Secure cookies from these hosts even without TLS.
bool is_loopback_host(const std::string& host) {
  return is_in_domain(host, "localhost") || host == "127.0.0.1" || host == "[::1]";
}

// Returns why a browser would reject `cookie` or not send it to the app, or an empty string.
std::string_view validate_cookie(ParsedCookie cookie, const std::string& host) {
  std::string_view domain = cookie.attributes["domain"];
  if (domain.starts_with('.')) domain.remove_prefix(1);
  if (!domain.empty() && !is_in_domain(host, domain)) return "its Domain does not cover this host";
  if (!domain.empty() && cookie.name.starts_with("__Host-")) return "it was given a Domain";
  if (cookie.attributes["path"] != "/") return "its Path is not /";
  if (cookie.name.starts_with("__") && !cookie.attributes.contains("secure")) {
    return "it has lost its Secure attribute";
  }
  return {};
}

}  // namespace

void check_cookie_attributes(DiagnosticContext& context) {
  const Url& url = context.client.get_url();
  const std::string host = strip_port(url.authority);
  const std::optional<ParsedCookie> cookie =
      find_gate_cookie(context.client.send({"/_gate/login"}));
  if (!cookie) {
    context.findings.add_problem("cookie_dropped", "The login page sets no cookie.",
                                 kSetCookieRemedy);
    return;
  }
  const bool secure = cookie->attributes.contains("secure");
  if (secure && url.scheme != "https" && !is_loopback_host(host)) {
    context.findings.add_problem(
        "cookie_dropped", "Browsers will drop the cookie: it is Secure, and this URL has no TLS.",
        "Serve the site over https. For a site without TLS, set `secure = false` in [cookie].");
  } else if (const std::string_view error = validate_cookie(*cookie, host); !error.empty()) {
    context.findings.add_problem("cookie_dropped",
                                 fmt::format("Browsers will drop the cookie: {}.", error),
                                 kSetCookieRemedy);
  } else if (!secure && url.scheme == "https") {
    context.findings.add_warning("cookie_not_secure",
                                 "Browsers will send the cookie without TLS too.",
                                 "Remove `secure = false` from [cookie].");
  } else {
    context.findings.add_ok("cookie", "Browsers will keep the cookie.");
  }
}

}  // namespace sessiongate
