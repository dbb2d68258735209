#include "module/portal/login/login.h"

#include "lib/authz/decision.h"
#include "lib/base/user_name.h"
#include "module/portal/login/login_attempts.h"
#include "module/portal/pages.h"

namespace sessiongate {
namespace {

bool is_referred_by_login_page(const Request& request) {
  const std::optional<Url> referer = Url::parse(request.referer);
  return referer && referer->matches_host(request.host) &&
         referer->target.starts_with("/_gate/login");
}

struct LoginForm {
  Fields fields;
  Lists lists;
};

// Returns a link for each provider, or only for that of `source` if it is not empty.
std::vector<Fields> make_provider_links(const RequestContext& context,
                                        std::string_view source = {}) {
  std::vector<Fields> links;
  for (const auto& provider : context.runtime.config.providers) {
    const oidc::ProviderSettings& settings = provider->get_settings();
    if (!source.empty() && source != settings.get_source_name()) continue;
    const std::string page =
        add_again_parameter(context, std::string(kOidcPathPrefix) + settings.name);
    links.push_back({{"label", settings.label},
                     {"url", make_url_with_next(page, context.get_redirect_target())}});
  }
  return links;
}

// Restricts `form` to the login method with which `session` was created.
void restrict_to_session_source(LoginForm& form, const RequestContext& context,
                                const Session& session) {
  form.lists["providers"] = make_provider_links(context, session.source());
  form.fields["heading"] = context.renderer.get_message("confirm_title");
  form.fields["confirm"] = "yes";
  form.fields["username"] = session.user();
  if (session.remembered() && context.get_form().get_fields().empty())
    form.fields["remember"] = "1";
  if (!form.lists["providers"].empty()) form.fields["passwords"] = "";
}

LoginForm make_login_form(RequestContext& context) {
  // If the browser does not return this probe cookie, it would drop the session cookie too.
  if (!context.accepts_json()) context.set_cookie({.suffix = "probe", .value = "1"});
  const LoginSettings& settings = context.runtime.config.login;
  const std::string_view entered_name = context.get_form()["username"];
  LoginForm form{
      {{"next", context.get_redirect_target()},
       {"passwords", settings.accepts_passwords ? "yes" : ""},
       {"username", make_username_key(entered_name).empty() ? "" : std::string(entered_name)},
       {"remember", std::string(context.get_form()["remember"].substr(0, 1))},
       {"remember_me", settings.offers_remember_me ? "yes" : ""}},
      {{"providers", make_provider_links(context)}}};
  if (context.get_field("again") == kConfirmAgain) {
    const Lookup lookup = context.lookup_session();
    if (const auto* session = std::get_if<Session>(&lookup))
      restrict_to_session_source(form, context, *session);
  }
  form.fields["has_providers"] = form.lists["providers"].empty() ? "" : "yes";
  return form;
}

}  // namespace

Response reject_login(RequestContext& context, const PageError& page_error) {
  const LoginForm form = make_login_form(context);
  return context.render_form_error("login", page_error, form.fields, form.lists);
}

std::string add_again_parameter(const RequestContext& context, std::string page) {
  const std::string_view again = context.get_field("again");
  if (!again.empty()) page.append("?again=").append(again == kConfirmAgain ? again : "1");
  return page;
}

PageError make_missing_cookie_error(const RequestContext& context) {
  return {400, lacks_tls_for_secure_cookie(context) ? "cookie_needs_tls" : "cookie_dropped"};
}

// A logged-in user gets a link and never a redirect, so this page cannot be part of a redirect
// loop.
Response show_login(RequestContext& context) {
  const Lookup lookup = context.lookup_session();
  const auto* session = std::get_if<Session>(&lookup);
  const bool again = !context.get_field("again").empty();
  if (uses_portal_login(context) && (session == nullptr || again)) {
    return redirect_to_portal(context, again ? "/_gate/login?again=1" : "");
  }
  LoginForm form = make_login_form(context);
  if (lacks_tls_for_secure_cookie(context) && context.get_cookie("probe").empty() &&
      session == nullptr) {
    form.fields["error"] = context.renderer.get_message("cookie_needs_tls");
  } else if (is_referred_by_login_page(context.request) && !context.get_field("next").empty() &&
             !again) {
    form.fields["error"] = context.renderer.get_message("login_loop");
    context.log_rejection(200, "login_loop");
  }
  if (session != nullptr && !again) form.fields["user"] = session->user();
  return make_html_response(200, context.renderer.render("login", form.fields, form.lists));
}

Response handle_login_post(RequestContext& context) {
  Runtime& runtime = context.runtime;
  if (!runtime.config.login.accepts_passwords) return reject_login(context, {403, "no_passwords"});
  if (!context.get_form()["probe"].empty() && context.get_cookie("probe").empty()) {
    return reject_login(context, make_missing_cookie_error(context));
  }
  const std::string_view user = context.get_form()["username"];
  PasswordFingerprint password;
  const auto checked = check_password(context, user, [&] {
    return runtime.directory.authenticate(user, context.get_form()["password"], &password);
  });
  if (const auto* page_error = std::get_if<PageError>(&checked))
    return reject_login(context, *page_error);
  const bool remembered =
      runtime.config.login.offers_remember_me && !context.get_form()["remember"].empty();
  return finish_login(context, {.identity = std::get<Identity>(checked),
                                .details = {.remembered = remembered},
                                .password = password,
                                .entered_name = user});
}

}  // namespace sessiongate
