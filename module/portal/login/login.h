#pragma once

#include <optional>

#include "module/portal/request_context.h"

// Code shared by all login methods.
namespace sessiongate {

// A user who was authenticated by password or by an OIDC provider, and has no session yet.
struct PendingLogin {
  Identity identity;
  LoginDetails details = {};
  std::optional<PasswordFingerprint> password = {};
  bool is_recent = true;
  std::string_view entered_name = {};
};

// Creates the session. A user with a second factor is first prompted for a code, and has no session
// until it is verified.
[[nodiscard]] Response finish_login(RequestContext& context, const PendingLogin& login);

// Renders the login page with the message of `page_error`.
[[nodiscard]] Response reject_login(RequestContext& context, const PageError& page_error);

// The value of the `again` parameter that requests a login only to prove recent authentication.
inline constexpr std::string_view kConfirmAgain = "confirm";

// Returns `page` with the request's `again` parameter, if any, as its query string.
[[nodiscard]] std::string add_again_parameter(const RequestContext& context, std::string page);

// Returns the error that explains why the browser did not return a cookie that the gate set.
[[nodiscard]] PageError make_missing_cookie_error(const RequestContext& context);

}  // namespace sessiongate
