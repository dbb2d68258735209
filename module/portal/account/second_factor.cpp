#include "lib/authz/decision.h"
#include "module/portal/account/account.h"
#include "module/portal/login/login_attempts.h"
#include "module/portal/templates/display_text.h"
#include "module/portal/templates/qr_code.h"

namespace sessiongate {
namespace {

// Returns the validated `next` parameter, which is empty unless an app redirected the user here.
std::string get_app_redirect_target(const RequestContext& context) {
  return context.get_field("next").empty() ? "" : context.get_redirect_target();
}

Fields make_enrolment_form(const RequestContext& context, const Session& session) {
  const std::string& title = context.renderer.get_title();
  const Enrolment enrolment = get_totp_service(context).begin_enrolment(
      session.identity(), title.empty() ? strip_port(context.request.host) : title,
      context.get_form()["ticket"]);
  const QrCode code = draw_qr_code(enrolment.uri);
  const std::string next = get_app_redirect_target(context);
  // `next` is also in the action URL, so that it survives a redirect to re-authenticate.
  return {
      {"action", next.empty() ? std::string(kFactorPage) : make_url_with_next(kFactorPage, next)},
      {"next", next},
      {"ticket", enrolment.ticket},
      {"uri", enrolment.uri},
      {"key", format_in_groups_of_four(enrolment.secret)},
      {"qr_size", std::to_string(code.size)},
      {"qr_path", code.path}};
}

Response show_recovery_codes(const RequestContext& context, const RecoveryCodes& codes) {
  std::vector<Fields> rows;
  for (const std::string& code : codes) rows.push_back({{"code", code}});
  const std::string next = get_app_redirect_target(context);
  return make_html_response(
      200, context.renderer.render("recovery_codes",
                                   {{"next", next.empty() ? std::string(kAccountPage) : next}},
                                   {{"codes", rows}}));
}

Response confirm_enrolment(RequestContext& context, const Session& session) {
  const auto confirmed = audit_failure(context, session, "second_factor_enrolled", {}, [&] {
    return get_totp_service(context).confirm_enrolment(
        session.identity(), context.get_form()["ticket"], context.get_form()["code"]);
  });
  if (const auto* denied = std::get_if<Denied>(&confirmed)) {
    if (denied->reason == "already_enrolled")
      return make_redirect_response(303, std::string(kFactorPage));
    const PageError page_error{400,
                               denied->reason == "wrong_code" ? "wrong_first_code" : "new_key"};
    return context.render_form_error("enrol", page_error, make_enrolment_form(context, session));
  }
  record_change(context, session, "second_factor_enrolled");
  // The recovery codes cannot be displayed again, so they are shown even if the replacement fails.
  const auto outcome = replace_session(context.runtime, context.request, session, true);
  if (const auto* signed_in = std::get_if<SignInResult>(&outcome)) {
    context.set_session(*signed_in, context.get_recent_auth_ttl(session));
  }
  return show_recovery_codes(context, std::get<RecoveryCodes>(confirmed));
}

}  // namespace

Response show_factor(RequestContext& context, const Session& session) {
  const SecondFactorStatus status = get_totp_service(context).get_status(session.identity());
  if (!status.enrolled)
    return make_html_response(
        200, context.renderer.render("enrol", make_enrolment_form(context, session)));
  if (!get_app_redirect_target(context).empty())
    return make_redirect_response(303, get_app_redirect_target(context));
  return make_html_response(
      200, context.renderer.render("second_factor",
                                   {{"codes_left", std::to_string(status.recovery_code_count)}}));
}

Response handle_factor_post(RequestContext& context, const Session& session) {
  const std::string_view action = context.get_form()["action"];
  if (action.empty()) return confirm_enrolment(context, session);
  TotpService factors = get_totp_service(context);
  // enforce_requirement() accepts a session without a second factor if the user was not enrolled at
  // the time of its check.
  if (session.second_factor() && action == "remove" &&
      audit_failure(context, session, "second_factor_removed", {},
                    [&] { return factors.remove_enrolment(session.identity()); })) {
    record_change(context, session, "second_factor_removed");
    return rotate_session_and_revoke_others(context, session, false, "factor_removed");
  }
  if (session.second_factor() && action == "renew") {
    const auto codes = audit_failure(context, session, "second_factor_codes_renewed", {}, [&] {
      return factors.renew_recovery_codes(session.identity());
    });
    if (!codes.empty()) {
      record_change(context, session, "second_factor_codes_renewed");
      return show_recovery_codes(context, codes);
    }
  }
  return make_redirect_response(303, std::string(kAccountPage));
}

}  // namespace sessiongate
