#include <fmt/core.h>

#include "lib/authz/decision.h"
#include "lib/http/message.h"
#include "module/accounts/source_names.h"
#include "module/portal/account/account.h"
#include "module/portal/login/login_attempts.h"
#include "module/portal/pages.h"

namespace sessiongate {

Response enforce_requirement(RequestContext& context, AccountHandler handler,
                             AuthRequirement requirement) {
  const std::string_view target = context.request.target;
  // A redirect would discard the POST body, and the user could mistake the resulting page for a
  // confirmation.
  const bool is_revocation =
      requirement == AuthRequirement::kSession && !is_get_or_head(context.request);
  // These pages replace sessions and request logins, and both must happen on the portal.
  if (const auto& portal = context.runtime.config.login.portal;
      portal && uses_portal_login(context)) {
    if (is_revocation) return reject_stale_form(context, 409);
    return make_redirect_response(
        303, portal->get_origin() + std::string(target.substr(0, target.find('?'))));
  }
  const Lookup lookup = context.lookup_session();
  if (const auto* outage = std::get_if<Unavailable>(&lookup))
    return context.reject_request(*outage);
  const auto* session = std::get_if<Session>(&lookup);
  if (session == nullptr && is_revocation && is_navigation(context.request)) {
    return reject_stale_form(context, 401);
  }
  if (session == nullptr)
    return redirect_to_auth_page(context, "no_session", LoginPages().login, target);
  if (requirement == AuthRequirement::kSession) return handler(context, *session);

  if (context.get_recent_auth_ttl(*session).count() <= 0) {
    if (session->source().starts_with(kAppSourcePrefix))
      return context.reject_request(401, "log_in_at_app");
    return redirect_to_auth_page(context, "stale_login", "/_gate/login?again=confirm", target);
  }
  if (!session->second_factor() &&
      get_totp_service(context).get_status(session->identity()).enrolled) {
    return redirect_to_auth_page(context, "code_needed", LoginPages().second_factor, target);
  }
  return handler(context, *session);
}

Response redirect_to_auth_page(const RequestContext& context, std::string_view reason,
                               std::string_view page, std::string_view next) {
  if (!is_navigation(context.request)) return context.reject_request(401, reason);
  return make_redirect_response(303, make_url_with_next(page, next));
}

Response reject_stale_form(const RequestContext& context, int status) {
  return context.reject_request(status, "account_unchanged", {},
                                {{"account", std::string(kAccountPage)}});
}

Response report_done(std::string_view message_key) {
  return make_redirect_response(303, fmt::format("{}?done={}", kAccountPage, message_key));
}

Response report_revocation(RequestContext& context, const RevocationResult& revocation,
                           std::string_view message_key) {
  context.delay_response(revocation.effective_after);
  if (!revocation.unconfirmed) return report_done(message_key);
  return context.reject_request(503, "ending_unconfirmed", revocation.unconfirmed->reason,
                                {{"account", std::string(kAccountPage)}});
}

Response rotate_session_and_revoke_others(RequestContext& context, const Session& session,
                                          bool second_factor, std::string_view message_key) {
  const auto outcome = replace_session(context.runtime, context.request, session, second_factor);
  const auto* signed_in = std::get_if<SignInResult>(&outcome);
  if (signed_in != nullptr) context.set_session(*signed_in, context.get_recent_auth_ttl(session));
  const Session* const kept_session = signed_in == nullptr ? nullptr : &signed_in->session;
  const RevocationResult revocation =
      context.runtime.sessions.revoke_all_for_user(session.user(), kept_session);
  record_change(context, session, "revocation",
                {{"session", kept_session == nullptr ? "all" : "others"}}, revocation);
  return report_revocation(context, revocation, message_key);
}

void record_change(const RequestContext& context, const Session& session, std::string_view event,
                   audit::Details details, std::string_view result) {
  details.emplace_back("result", result);
  details.insert(details.begin(), {{"address", context.request.address}, {"user", session.user()}});
  audit::record_event(event, details);
}

void record_change(const RequestContext& context, const Session& session, std::string_view event,
                   audit::Details details, const RevocationResult& revocation) {
  record_change(context, session, event, std::move(details), audit::get_result(revocation));
}

}  // namespace sessiongate
