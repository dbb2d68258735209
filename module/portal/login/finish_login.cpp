#include "lib/base/text.h"
#include "lib/http/message.h"
#include "module/base/sealed_form.h"
#include "module/portal/login/login.h"
#include "module/portal/login/login_attempts.h"
#include "module/portal/pages.h"

// Between the password step and the code step, the only login state is a sealed ticket in the form.
namespace sessiongate {
namespace {

constexpr std::string_view kTicketPurpose = "login awaiting its code";
constexpr std::chrono::minutes kTicketTtl{5};

std::string make_login_ticket(const RequestContext& context, const PendingLogin& login) {
  return seal_form(context.runtime.keys, kTicketPurpose,
                   {{"user", login.identity.user},
                    {"source", login.identity.source},
                    {"password", login.password ? login.password->value : ""},
                    {"remembered", login.details.remembered ? "yes" : ""},
                    {"fresh", login.is_recent ? "yes" : ""},
                    {"typed", std::string(trim(login.entered_name))}},
                   kTicketTtl);
}

Fields make_code_form(const RequestContext& context, const PendingLogin& login,
                      std::string_view ticket) {
  return {{"action", "/_gate/login/code"},
          {"user", login.identity.user},
          {"ticket", std::string(ticket)},
          {"next", context.get_redirect_target()}};
}

Response start_session(RequestContext& context, const PendingLogin& login) {
  const auto outcome = sign_in(context.runtime, context.request, login.identity, login.details,
                               login.password ? &*login.password : nullptr);
  if (const auto* outage = std::get_if<Unavailable>(&outcome)) {
    return reject_login(context, {503, "unavailable", outage->reason});
  }
  if (login.password && std::holds_alternative<SignInResult>(outcome)) {
    context.set_device_cookie(login.identity.user, *login.password, login.entered_name);
  }
  return context.complete_login(
      outcome, context.get_redirect_target(),
      login.is_recent ? context.runtime.config.login.recent_auth_ttl : std::chrono::seconds(0));
}

Response verify_code_and_log_in(RequestContext& context, PendingLogin login,
                                std::string_view ticket) {
  if (const std::optional<PageError> page_error = check_code(context, login.identity)) {
    return context.render_form_error("code", *page_error, make_code_form(context, login, ticket));
  }
  login.details.second_factor = true;
  return start_session(context, login);
}

}  // namespace

Response finish_login(RequestContext& context, const PendingLogin& login) {
  if (login.details.second_factor ||
      !get_totp_service(context).get_status(login.identity).enrolled) {
    return start_session(context, login);
  }
  const std::string ticket = make_login_ticket(context, login);
  if (!context.get_form()["code"].empty()) return verify_code_and_log_in(context, login, ticket);
  if (!is_navigation(context.request)) return context.reject_request(401, "code_needed");
  // Status 200, because browsers do not offer to save the password after an error status.
  return make_html_response(
      200, context.renderer.render("code", make_code_form(context, login, ticket)));
}

Response handle_login_code_post(RequestContext& context) {
  const std::string_view sealed = context.get_form()["ticket"];
  const std::optional<Form> opened = unseal_form(context.runtime.keys, kTicketPurpose, sealed);
  if (!opened) return reject_login(context, {401, "login_expired"});
  const Form& ticket = *opened;
  PasswordFingerprint password;
  const UserLookup found = context.runtime.directory.find_user(ticket["user"], password);
  if (const auto* outage = std::get_if<Unavailable>(&found)) {
    return reject_login(context, {503, "unavailable", outage->reason});
  }
  const auto* identity = std::get_if<Identity>(&found);
  if (identity == nullptr || identity->user != ticket["user"] ||
      identity->source != ticket["source"]) {
    return reject_login(context, {401, "login_expired", "the user was disabled or removed"});
  }
  // sign_in() checks the password of an account, but does not query other sources.
  if (!UserDirectory::can_change_password(*identity) && password.value != ticket["password"]) {
    return reject_login(context, {401, "login_expired", "the password was changed"});
  }
  return verify_code_and_log_in(context,
                                {.identity = *identity,
                                 .details = {.remembered = !ticket["remembered"].empty()},
                                 .password = PasswordFingerprint{std::string(ticket["password"])},
                                 .is_recent = !ticket["fresh"].empty(),
                                 .entered_name = ticket["typed"]},
                                sealed);
}

}  // namespace sessiongate
