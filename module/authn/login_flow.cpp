#include "module/authn/login_flow.h"

#include <optional>

#include "lib/http/cookie.h"
#include "module/base/log.h"
#include "module/observability/audit.h"

namespace sessiongate {
namespace {

std::variant<SignInResult, Refused, Unavailable> create_browser_session(
    Runtime& runtime, const Request& request, const Identity& identity, LoginDetails details,
    const PasswordFingerprint* password, const Session* continued) {
  details.address = request.address;
  details.browser = request.user_agent;
  std::optional<Unavailable> confirm_error;
  // A `user disable` that ran after the user lookup would have missed the new session.
  const auto confirm_user = [&] {
    const UserLookup user = runtime.directory.revalidate_login(identity, password);
    if (const auto* outage = std::get_if<Unavailable>(&user)) confirm_error = *outage;
    if (const auto* denied = std::get_if<Denied>(&user)) {
      confirm_error =
          Unavailable{"the user changed during the login: " + std::string(denied->reason)};
    }
    return !confirm_error;
  };
  const auto outcome = runtime.sessions.replace_session(
      identity, details,
      {.cookie_header = request.cookie, .predecessor = continued, .confirm = confirm_user});
  if (const auto* outage = std::get_if<Unavailable>(&outcome))
    return confirm_error.value_or(*outage);
  if (const auto* refused = std::get_if<Refused>(&outcome)) return *refused;
  const auto& [session, cookie_value, replaced] = std::get<CreatedSession>(outcome);
  if (replaced.unconfirmed) {
    log::warning("the revocation of a replaced session is unconfirmed: {}",
                 replaced.unconfirmed->reason);
  }
  audit::record_event("login", {{"address", request.address},
                                {"user", identity.user},
                                {"session", session.id()},
                                {"source", identity.source},
                                {"second_factor", details.second_factor ? "yes" : ""}});
  return SignInResult{session, make_browser_session_cookie(runtime, request, session, cookie_value),
                      replaced.effective_after};
}

}  // namespace

std::variant<SignInResult, Refused, Unavailable> sign_in(Runtime& runtime, const Request& request,
                                                         const Identity& identity,
                                                         const LoginDetails& details,
                                                         const PasswordFingerprint* password) {
  return create_browser_session(runtime, request, identity, details, password, nullptr);
}

std::variant<SignInResult, Refused, Unavailable> replace_session(Runtime& runtime,
                                                                 const Request& request,
                                                                 const Session& old_session,
                                                                 bool second_factor) {
  return create_browser_session(
      runtime, request, old_session.identity(),
      {.second_factor = second_factor, .remembered = old_session.remembered()}, nullptr,
      &old_session);
}

std::string make_browser_session_cookie(const Runtime& runtime, const Request& request,
                                        const Session& session, std::string_view value) {
  return format_session_cookie(runtime.config.store, request.host, value, session.remembered());
}

SignOutResult sign_out(Runtime& runtime, const Request& request) {
  const Lookup lookup =
      runtime.sessions.resolve_session({request.cookie, Activity::kPassive}).lookup;
  const RevocationResult revocation = runtime.sessions.revoke_presented_sessions(request.cookie);
  // The user is unknown in a retry, and while the store is unavailable.
  const auto* session = std::get_if<Session>(&lookup);
  const bool revoked_session = session != nullptr || revocation.session_count > 0;
  const std::string session_id = session == nullptr ? "" : session->id();
  audit::Details details{{"address", request.address},
                         {"user", session == nullptr ? "" : session->user()},
                         {"session", session_id}};
  if (revocation.unconfirmed) {
    details.emplace_back("reason", revocation.unconfirmed->reason);
    audit::record_event("logout_unconfirmed", details);
  } else if (revoked_session) {
    audit::record_event("logout", details);
  }
  return {
      .confirmed = !revocation.unconfirmed,
      .revoked_session = revoked_session,
      .page = "/_gate/logout",
      .set_cookie = runtime.sessions.make_logout_cookie(request.host, request.cookie, revocation),
      .effective_after = revocation.effective_after};
}

}  // namespace sessiongate
