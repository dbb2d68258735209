#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/authz/method_override.h"
#include "lib/authz/policy.h"
#include "lib/session/session_store.h"

namespace sessiongate {

enum class Decision : std::uint8_t {
  kAllow,           // As the session's user.
  kAllowAnonymous,  // With no identity.
  kNoSession,
  kNeedsSecondFactor,
  kNotAllowed,
  kBasicUserMismatch,
  kUnavailable,
};

// Returns the reason code of `decision`, for logs.
[[nodiscard]] std::string_view get_reason_code(Decision decision);

// Returns the session lookup parameters for `request`.
[[nodiscard]] SessionLookupRequest make_check_request(const Policy& policy, const Request& request);

// The one place where access is granted, for the gate and for native handlers. A request must
// be allowed under its own method and under each override in its query or in `override_headers`.
[[nodiscard]] Decision decide_access(const Policy& policy, const Request& request,
                                     const Lookup& lookup,
                                     const OverrideHeaders& override_headers = {});

struct LoginPages {
  std::string_view login = "/_gate/login";
  std::string_view second_factor = "/_gate/second-factor";
};

// Returns the response for a `decision` that denies access. The body is one line of plain text.
[[nodiscard]] Response make_plain_text_denial(Decision decision, const Request& request,
                                              const LoginPages& pages = {});

// Returns the URL of `page` with `target` in the query field `next`. A target longer than
// `max_bytes` once encoded loses its query: nginx and Apache reject a request line over 8 KiB.
[[nodiscard]] std::string make_url_with_next(std::string_view page, std::string_view target,
                                             std::size_t max_bytes = 7800);

}  // namespace sessiongate
