#pragma once

#include <chrono>
#include <string>
#include <variant>

#include "module/runtime/runtime.h"

// Creates and revokes a browser's session, for every login and logout method. These functions block
// on the store. Their results must not reach the client before `effective_after` has elapsed.
namespace sessiongate {

struct SignInResult {
  Session session;
  std::string set_cookie;
  std::chrono::milliseconds effective_after;
};

// Always creates a new session, and then revokes those that the browser presented. On failure those
// stay valid. The address and browser in `details` are taken from `request`.
[[nodiscard]] std::variant<SignInResult, Refused, Unavailable> sign_in(
    Runtime& runtime, const Request& request, const Identity& identity, const LoginDetails& details,
    const PasswordFingerprint* password = nullptr);

// Replaces `old_session` with a new session that keeps its user, data, "remember me" flag and
// absolute expiry. Returns Unavailable if `old_session` has been revoked or has expired in the
// meantime.
[[nodiscard]] std::variant<SignInResult, Refused, Unavailable> replace_session(
    Runtime& runtime, const Request& request, const Session& old_session, bool second_factor);

// Returns the Set-Cookie value for `session` on the host of `request`.
[[nodiscard]] std::string make_browser_session_cookie(const Runtime& runtime,
                                                      const Request& request,
                                                      const Session& session,
                                                      std::string_view value);

struct SignOutResult {
  bool confirmed;
  bool revoked_session;  // False if the request had no session that was still valid.
  std::string page;      // Shows the result, and retries an unconfirmed logout.
  std::string set_cookie;
  std::chrono::milliseconds effective_after;
};

[[nodiscard]] SignOutResult sign_out(Runtime& runtime, const Request& request);

}  // namespace sessiongate
