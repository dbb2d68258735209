#include "module/authn/password/password_rules.h"
#include "module/portal/account/account.h"
#include "module/portal/login/login_attempts.h"

namespace sessiongate {
namespace {

Fields make_password_form(const Session& session) {
  return {{"user", std::string(session.user())}, {"least", std::to_string(kMinPasswordCharacters)}};
}

std::optional<PageError> change_password(RequestContext& context, const Session& session) {
  const Form& form = context.get_form();
  if (const auto validation_error = validate_new_password(form["new_password"], session.identity(),
                                                          context.renderer.get_title())) {
    return PageError{400, validation_error->reason};
  }
  if (form["new_password"] != form["repeated"]) return PageError{400, "passwords_differ"};
  const auto checked = check_password(context, session.user(), [&]() -> UserLookup {
    const auto changed = context.runtime.directory.change_password(session.user(), form["password"],
                                                                   form["new_password"]);
    if (const auto* identity = std::get_if<Identity>(&changed)) return *identity;
    if (const auto* denied = std::get_if<Denied>(&changed)) return *denied;
    if (const auto* refused = std::get_if<Refused>(&changed)) return Unavailable{refused->reason};
    return std::get<Unavailable>(changed);
  });
  const auto* page_error = std::get_if<PageError>(&checked);
  if (page_error == nullptr) return std::nullopt;
  return page_error->reason == "wrong_password" ? PageError{401, "wrong_current_password"}
                                                : *page_error;
}

}  // namespace

Response show_password(RequestContext& context, const Session& session) {
  if (!UserDirectory::can_change_password(session.identity())) {
    return context.reject_request(403, "password_elsewhere", {},
                                  {{"account", std::string(kAccountPage)}});
  }
  return make_html_response(
      200, context.renderer.render("change_password", make_password_form(session)));
}

Response handle_password_post(RequestContext& context, const Session& session) {
  if (!UserDirectory::can_change_password(session.identity()))
    return show_password(context, session);
  if (const std::optional<PageError> page_error = change_password(context, session)) {
    return context.render_form_error("change_password", *page_error, make_password_form(session));
  }
  record_change(context, session, "password_changed");
  // The change has invalidated all device cookies of the user, this browser's included.
  if (PasswordFingerprint password; std::holds_alternative<Identity>(
          context.runtime.directory.find_user(session.user(), password))) {
    context.set_device_cookie(session.user(), password);
  }
  return rotate_session_and_revoke_others(context, session, session.second_factor(),
                                          "password_changed");
}

}  // namespace sessiongate
