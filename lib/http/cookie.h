#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "sessiongate/options.h"

namespace sessiongate {

// The session cookie's name, with the strongest prefix that `options` allow. The other sessiongate
// cookies append "-" and a suffix to it.
[[nodiscard]] std::string_view get_cookie_name(const CookieOptions& options);

struct Cookie {
  std::string_view name;
  std::string_view value;
};

// Removes the first cookie from `header`, a Cookie header, and returns it.
[[nodiscard]] std::optional<Cookie> consume_cookie(std::string_view& header);

// Returns the value of the sessiongate cookie with `suffix`, or an empty string.
[[nodiscard]] std::string_view find_own_cookie(std::string_view header,
                                               const CookieOptions& options,
                                               std::string_view suffix);

// Whether the header has a cookie with the session cookie's name, valid or not.
[[nodiscard]] bool has_session_cookie(std::string_view header, const CookieOptions& options);

// Whether `header` has any sessiongate cookie with a suffix.
[[nodiscard]] bool has_helper_cookie(std::string_view header, const CookieOptions& options);

// Returns `header` without the sessiongate cookies, and otherwise unchanged.
[[nodiscard]] std::string remove_own_cookies(std::string_view header);

// Whether `host`, which has no port, is `domain` or a subdomain of it.
[[nodiscard]] bool is_in_domain(std::string_view host, std::string_view domain);

// The maximum cookie lifetime that browsers accept.
inline constexpr std::chrono::days kMaxCookieTtl{400};

struct SetCookie {
  std::string_view suffix = {};  // Empty for the session cookie.
  std::string_view value = {};   // Empty removes the cookie.
  // Without it the browser keeps the cookie until it is closed.
  std::optional<std::chrono::seconds> max_age = {};
};

// A Set-Cookie value for a response from `host`. A host outside `options.domain` gets a host-only
// cookie; an empty `host` counts as inside.
[[nodiscard]] std::string format_set_cookie(const CookieOptions& options, std::string_view host,
                                            const SetCookie& cookie);

// The Set-Cookie value of a session cookie, for the browser that sent `host_header`.
[[nodiscard]] std::string format_session_cookie(const Options& options,
                                                std::string_view host_header,
                                                std::string_view value, bool remembered);

}  // namespace sessiongate
