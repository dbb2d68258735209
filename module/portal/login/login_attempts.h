#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <variant>

#include "module/authn/totp/totp_service.h"
#include "module/portal/request_context.h"

// Verification of passwords and one-time codes. Failures are rate-limited across all gates, and
// audited.
namespace sessiongate {

// Returns a 403 that names the cause if `denied` rejects the identity of a user whose credentials
// were correct, and std::nullopt for any other reason.
[[nodiscard]] std::optional<PageError> get_identity_error(const Denied& denied);

// Returns the reservation in `decision`, or the 429 or 503 error for the request. Throws
// RetryRequest if the attempt must wait.
[[nodiscard]] std::variant<Reservation, PageError> resolve_decision(
    RequestContext& context, const ThrottleDecision& decision);

// Calls `authenticate`, which verifies the password of `user`, subject to the throttle.
[[nodiscard]] std::variant<Identity, PageError> check_password(
    RequestContext& context, std::string_view user,
    const std::function<UserLookup()>& authenticate);

// Verifies and consumes the posted `code`, which may be a recovery code. Returns std::nullopt if it
// is correct.
[[nodiscard]] std::optional<PageError> check_code(RequestContext& context, const Identity& user);

[[nodiscard]] inline TotpService get_totp_service(const RequestContext& context) {
  return {context.runtime.directory.get_database(), context.runtime.keys};
}

}  // namespace sessiongate
