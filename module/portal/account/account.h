#pragma once

#include <string_view>

#include "module/clients/source_error.h"
#include "module/observability/audit.h"
#include "module/portal/request_context.h"

// Self-service account pages. The handlers may throw SourceDown.
namespace sessiongate {

inline constexpr std::string_view kAccountPage = "/_gate/account";
inline constexpr std::string_view kFactorPage = "/_gate/account/second-factor";

Response show_account(RequestContext& context, const Session& session);
Response handle_account_post(RequestContext& context, const Session& session);

Response show_password(RequestContext& context, const Session& session);
Response handle_password_post(RequestContext& context, const Session& session);

Response show_factor(RequestContext& context, const Session& session);
Response handle_factor_post(RequestContext& context, const Session& session);

Response show_new_token(RequestContext& context, const Session& session);
Response handle_new_token_post(RequestContext& context, const Session& session);

// The apps that the session's user may create a token for.
[[nodiscard]] std::vector<Fields> list_token_apps(const RequestContext& context,
                                                  const Session& session);

using AccountHandler = Response (*)(RequestContext&, const Session&);

// Recent authentication includes the second factor, if the user is enrolled.
enum class AuthRequirement : std::uint8_t { kSession, kRecentAuthentication };

// Calls `handler` if the request meets `requirement`. Otherwise redirects to the page that
// establishes it, or returns an error.
[[nodiscard]] Response enforce_requirement(RequestContext& context, AccountHandler handler,
                                           AuthRequirement requirement);

template <AccountHandler kHandler>
Response require_session(RequestContext& context) {
  return enforce_requirement(context, kHandler, AuthRequirement::kSession);
}

template <AccountHandler kHandler>
Response require_recent_auth(RequestContext& context) {
  return enforce_requirement(context, kHandler, AuthRequirement::kRecentAuthentication);
}

// Redirects a browser navigation to `page`, with `next` as the redirect target. Any other request
// gets 401 with `reason`.
[[nodiscard]] Response redirect_to_auth_page(const RequestContext& context, std::string_view reason,
                                             std::string_view page, std::string_view next);

// Redirects to the account page, which shows the text of the wording key done_`message_key`.
[[nodiscard]] Response report_done(std::string_view message_key);

// Like report_done() if `revocation` is confirmed. Returns 503 otherwise.
[[nodiscard]] Response report_revocation(RequestContext& context,
                                         const RevocationResult& revocation,
                                         std::string_view message_key);

// Call after a credential change that must lock other clients out. Revokes the user's other
// sessions and replaces `session`, whose cookie may also have been stolen. If the replacement
// fails, `session` is revoked too.
[[nodiscard]] Response rotate_session_and_revoke_others(RequestContext& context,
                                                        const Session& session, bool second_factor,
                                                        std::string_view message_key);

// Audits a change after it was attempted. `result` is "done", "unconfirmed" or "failed".
void record_change(const RequestContext& context, const Session& session, std::string_view event,
                   audit::Details details = {}, std::string_view result = audit::kDone);
void record_change(const RequestContext& context, const Session& session, std::string_view event,
                   audit::Details details, const RevocationResult& revocation);

// Returns what `change` returns. If it throws SourceDown, audits `event` as failed and rethrows.
template <typename Change>
auto audit_failure(const RequestContext& context, const Session& session, std::string_view event,
                   const audit::Details& details, const Change& change) try {
  return change();
} catch (const SourceDown&) {
  record_change(context, session, event, details, audit::kFailed);
  throw;
}

// Rejects a form of the account page that was rendered for a session other than the request's.
[[nodiscard]] Response reject_stale_form(const RequestContext& context, int status);

}  // namespace sessiongate
