#include "module/portal/login/login_attempts.h"

#include <fmt/format.h>

#include <thread>

#include "lib/base/text.h"
#include "module/observability/audit.h"

namespace sessiongate {
namespace {

// Random jitter, so that attempts that conflicted do not conflict again.
std::chrono::milliseconds choose_backoff() {
  return std::chrono::milliseconds(
      5 + (static_cast<unsigned char>(generate_random_bytes(1).front()) % 16));
}

void record_failure(const RequestContext& context, std::string_view user, std::string_view reason,
                    std::string_view limit = {}) {
  audit::record_event(
      "login_failed",
      {{"address", context.request.address}, {"user", user}, {"reason", reason}, {"limit", limit}});
}

OrUnavailable<std::optional<std::string>> find_password_fingerprint(UserDirectory& directory,
                                                                    std::string_view user) {
  PasswordFingerprint fingerprint;
  const UserLookup found = directory.find_user(user, fingerprint);
  if (const auto* outage = std::get_if<Unavailable>(&found)) return *outage;
  return std::holds_alternative<Identity>(found) ? std::optional(fingerprint.value) : std::nullopt;
}

PageError reject_throttled_attempt(RequestContext& context, std::string_view user,
                                   const Throttled& throttled) {
  const auto start = std::chrono::steady_clock::now();
  // An unknown username is not logged: it may be a password entered in the wrong field.
  const std::string_view name = context.runtime.directory.is_known_locally(user) ? trim(user) : "";
  record_failure(context, name, "throttled", throttled.limit);
  std::string cause = fmt::format("{} reached", throttled.limit);
  if (!name.empty()) cause.append(" for user ").append(name);
  // The lookup time is subtracted from the response delay, so that timing does not reveal whether
  // the user exists.
  const auto elapsed =
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  std::this_thread::sleep_until(start + elapsed);
  context.set_retry_after(throttled.retry_after, elapsed);
  return {429, "throttled", std::move(cause)};
}

}  // namespace

std::optional<PageError> get_identity_error(const Denied& denied) {
  if (denied.reason == "bad_identity" || denied.reason == "reserved_name") {
    return PageError{403, "unusable_identity", std::string(denied.reason)};
  }
  if (denied.reason == "too_many_groups") return PageError{403, "too_many_groups"};
  return std::nullopt;
}

std::variant<Reservation, PageError> resolve_decision(RequestContext& context,
                                                      const ThrottleDecision& decision) {
  if (std::holds_alternative<Busy>(decision)) throw RetryRequest{choose_backoff()};
  if (const auto* outage = std::get_if<Unavailable>(&decision)) {
    return PageError{503, "unavailable", outage->reason};
  }
  if (const auto* throttled = std::get_if<Throttled>(&decision)) {
    context.set_retry_after(throttled->retry_after);
    return PageError{429, "throttled", fmt::format("{} reached", throttled->limit)};
  }
  return std::get<Reservation>(decision);
}

std::variant<Identity, PageError> check_password(RequestContext& context, std::string_view user,
                                                 const std::function<UserLookup()>& authenticate) {
  Throttle& throttle = context.runtime.throttle;
  const LoginAttempt attempt{user, context.request.address, context.get_cookie(kDeviceCookie), [&] {
                               return find_password_fingerprint(context.runtime.directory, user);
                             }};
  const ThrottleDecision decision = throttle.begin_attempt(attempt);
  if (const auto* throttled = std::get_if<Throttled>(&decision)) {
    return reject_throttled_attempt(context, user, *throttled);
  }
  const auto resolved = resolve_decision(context, decision);
  if (const auto* page_error = std::get_if<PageError>(&resolved)) return *page_error;
  const auto& reservation = std::get<Reservation>(resolved);

  const UserLookup found = authenticate();
  if (const auto* outage = std::get_if<Unavailable>(&found)) {
    throttle.release_attempt(reservation);
    return PageError{503, "unavailable", outage->reason};
  }
  if (const auto* denied = std::get_if<Denied>(&found)) {
    // An unknown username is not logged: it may be a password entered in the wrong field.
    record_failure(context, denied->reason == "unknown_user" ? "" : user, denied->reason);
    if (const std::optional<PageError> page_error = get_identity_error(*denied)) {
      throttle.release_attempt(reservation);
      return *page_error;
    }
    throttle.record_failure(reservation);
    return PageError{401, "wrong_password"};
  }
  throttle.record_success(attempt, reservation);
  return std::get<Identity>(found);
}

std::optional<PageError> check_code(RequestContext& context, const Identity& user) {
  const auto result = get_totp_service(context).verify_code(user, context.get_form()["code"]);
  if (const auto* rate_limited = std::get_if<TooManyCodes>(&result)) {
    record_failure(context, user.user, "throttled", "second_factor");
    context.set_retry_after(rate_limited->retry_after);
    return PageError{429, "too_many_codes"};
  }
  if (const auto* denied = std::get_if<Denied>(&result)) {
    record_failure(context, user.user, denied->reason);
    return PageError{401, "wrong_code"};
  }
  if (std::get<CodeAccepted>(result).was_recovery_code) {
    audit::record_event("second_factor_recovery",
                        {{"address", context.request.address}, {"user", user.user}});
  }
  return std::nullopt;
}

}  // namespace sessiongate
