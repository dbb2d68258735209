#include "lib/authz/decision.h"
#include "module/portal/account/account.h"
#include "module/portal/login/login_attempts.h"
#include "module/portal/pages.h"

// Step-up authentication, for a session without a second factor that requests an app that requires
// one.
namespace sessiongate {
namespace {

constexpr std::string_view kStepUpPage = LoginPages().second_factor;

Response handle_step_up(RequestContext& context, bool has_code) {
  // Replacing the session on this site would leave the portal with the revoked one.
  if (uses_portal_login(context)) return redirect_to_portal(context, kStepUpPage);
  const Lookup lookup = context.lookup_session();
  if (const auto* outage = std::get_if<Unavailable>(&lookup))
    return context.reject_request(*outage);
  const auto* session = std::get_if<Session>(&lookup);
  const std::string next = context.get_redirect_target();
  if (session == nullptr) {
    return redirect_to_auth_page(context, "no_session", LoginPages().login,
                                 make_url_with_next(kStepUpPage, next));
  }
  if (session->second_factor()) {
    return context.accepts_json() ? make_json_response(200, {{"next", next}})
                                  : make_redirect_response(303, next);
  }
  const Identity user = session->identity();
  if (!get_totp_service(context).get_status(user).enrolled) {
    return redirect_to_auth_page(context, "not_enrolled", kFactorPage, next);
  }
  const Fields form = {{"action", std::string(kStepUpPage)}, {"user", user.user}, {"next", next}};
  if (!has_code) return make_html_response(200, context.renderer.render("code", form));
  if (const auto page_error = check_code(context, user))
    return context.render_form_error("code", *page_error, form);
  return context.complete_login(replace_session(context.runtime, context.request, *session, true),
                                next, context.get_recent_auth_ttl(*session));
}

}  // namespace

Response show_step_up(RequestContext& context) { return handle_step_up(context, false); }

Response handle_step_up_post(RequestContext& context) { return handle_step_up(context, true); }

}  // namespace sessiongate
