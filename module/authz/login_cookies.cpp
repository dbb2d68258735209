#include "module/authz/login_cookies.h"

#include <set>

#include "lib/http/cookie.h"
#include "module/base/short_digest.h"

namespace sessiongate {
namespace {

constexpr std::size_t kMaxMarkerBytes = 3000;  // Fits more cookies than a browser stores per site.

bool is_login_cookie(const App& app, const Cookie& cookie) {
  // PHP decodes names, and other frameworks trim them.
  return matches_any_glob(app.login_cookies, std::string(trim(percent_decode(cookie.name))));
}

// A marker consists of the owner's digest, followed by one digest per stale cookie.
std::set<std::string_view> parse_stale_digests(std::string_view marker) {
  std::set<std::string_view> digests;
  for (std::size_t offset = kShortDigestSize; offset < marker.size(); offset += kShortDigestSize) {
    digests.insert(marker.substr(offset, kShortDigestSize));
  }
  return digests;
}

}  // namespace

AppCookies filter_app_cookies(const Runtime& runtime, const AuthzRequest& authz,
                              const Session* session) {
  const App& app = *authz.app;
  std::string app_cookies = remove_own_cookies(authz.request.cookie);
  if (app.login_cookies.empty()) return {std::move(app_cookies), std::nullopt};

  const CookieOptions& options = runtime.config.store.cookie;
  const std::string host = strip_port(authz.request.host);
  // App cookies are per host, even where the gate's cookies are shared across a domain.
  const std::string suffix =
      "app-" + compute_short_digest(runtime.keys, "app", app.name + ' ' + host);
  const std::string_view marker = find_own_cookie(authz.request.cookie, options, suffix);
  std::string updated_marker =
      session == nullptr ? "" : compute_short_digest(runtime.keys, "cookie owner", session->user());
  const bool same_owner = session != nullptr && marker.starts_with(updated_marker);
  const std::set<std::string_view> stale_digests = parse_stale_digests(marker);

  AppCookies filtered;
  std::string_view rest = app_cookies;
  while (const std::optional<Cookie> cookie = consume_cookie(rest)) {
    const std::string pair =
        std::string(cookie->name).append(cookie->name.empty() ? "" : "=").append(cookie->value);
    if (is_login_cookie(app, *cookie)) {
      const std::string digest = compute_short_digest(runtime.keys, "left behind", pair);
      updated_marker += digest;
      if (!same_owner || stale_digests.contains(digest)) continue;
    }
    filtered.header.append(filtered.header.empty() ? "" : "; ").append(pair);
  }
  // A client that stores no cookies would be redirected to set the marker indefinitely.
  if (session != nullptr && !same_owner && has_helper_cookie(authz.request.cookie, options) &&
      updated_marker.size() < kMaxMarkerBytes) {
    filtered.new_marker = format_set_cookie(options, host, {suffix, updated_marker, kMaxCookieTtl});
  }
  return filtered;
}

}  // namespace sessiongate
