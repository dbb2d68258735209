#include <algorithm>
#include <array>

#include "lib/base/text.h"
#include "module/accounts/source_names.h"
#include "module/authn/api_token/token_repository.h"
#include "module/portal/account/account.h"

namespace sessiongate {
namespace {

constexpr auto kLifetimeDays = std::to_array<std::string_view>({"7", "30", "90", "365"});
constexpr std::string_view kDefaultLifetimeDays = "90";

// Ignores the rules' method and network conditions. Each use of a token evaluates the full policy.
bool may_allow_user(const Policy& policy, const Session& session) {
  if (policy.needs_second_factor && !session.second_factor()) return false;
  return std::ranges::any_of(policy.rules, [&](const Rule& rule) {
    return rule.is_allow_rule() && rule.subjects.matches(&session);
  });
}

Lists make_form_options(const RequestContext& context, const Session& session) {
  Lists lists = {{"apps", list_token_apps(context, session)}};
  for (Fields& app : lists["apps"])
    app["chosen"] = app["app"] == context.get_form()["app"] ? "yes" : "";
  const std::string_view chosen =
      context.get_form()["days"].empty() ? kDefaultLifetimeDays : context.get_form()["days"];
  for (const std::string_view days : kLifetimeDays) {
    lists["lifetimes"].push_back(
        {{"days", std::string(days)}, {"chosen", days == chosen ? "yes" : ""}});
  }
  return lists;
}

Response reject_token_request(const RequestContext& context) {
  return context.reject_request(403, "no_tokens", {}, {{"account", std::string(kAccountPage)}});
}

}  // namespace

std::vector<Fields> list_token_apps(const RequestContext& context, const Session& session) {
  const GateConfig& config = context.runtime.config;
  // The gate is not notified when an OIDC provider or an app removes a user, so that user's token
  // would stay valid.
  const bool is_external_user = session.source().starts_with(kProviderSourcePrefix) ||
                                session.source().starts_with(kAppSourcePrefix);
  if (!config.login.offers_tokens || is_external_user) return {};
  std::vector<Fields> apps;
  for (const auto& [name, app] : config.apps) {
    if (may_allow_user(app.policy, session)) apps.push_back({{"app", name}});
  }
  return apps;
}

Response show_new_token(RequestContext& context, const Session& session) {
  const Lists lists = make_form_options(context, session);
  if (lists.at("apps").empty()) return reject_token_request(context);
  return make_html_response(200, context.renderer.render("new_token", {}, lists));
}

Response handle_new_token_post(RequestContext& context, const Session& session) {
  const Form& form = context.get_form();
  const std::string app(form["app"]);
  if (std::ranges::count(list_token_apps(context, session), Fields{{"app", app}}) == 0 ||
      std::ranges::count(kLifetimeDays, form["days"]) == 0) {
    return reject_token_request(context);
  }
  const TokenRequest request{.app = app,
                             .label = std::string(trim(form["label"])),
                             .lifetime = std::chrono::days(std::stoi(std::string(form["days"]))),
                             .second_factor = session.second_factor()};
  TokenRepository tokens(context.runtime.directory.get_database(), context.runtime.keys);
  const auto created = tokens.create(session.identity(), request);
  if (const auto* refused = std::get_if<Refused>(&created)) {
    return context.render_form_error("new_token", {400, "token_refused", refused->reason}, {},
                                     make_form_options(context, session));
  }
  record_change(context, session, "token_created", {{"app", app}, {"label", request.label}});
  return make_html_response(
      200, context.renderer.render("token", {{"token", std::get<std::string>(created)},
                                             {"user", std::string(session.user())}}));
}

}  // namespace sessiongate
