#include "sessiongate/guard.h"

#include "lib/api/guard_rules.h"
#include "lib/api/store_impl.h"
#include "lib/authz/decision.h"
#include "lib/http/message.h"
#include "lib/http/redirect_target.h"
#include "lib/http/request_normalization.h"

namespace sessiongate {
namespace {

std::string resolve_page_path(const std::string& page, std::string_view default_path) {
  if (page.empty()) return std::string(default_path);
  if (auto address = sanitize_redirect_target(page, [](const Url&) { return false; }))
    return *address;
  throw ConfigError("the guard's page \"" + page + R"(" must be a path, such as "/shop/login")");
}

Policy remove_anonymous_access(Policy policy) {
  policy.public_methods.clear();
  policy.allows_preflight = false;
  return policy;
}

// Redirects to the gate's logout page, which asks for confirmation if the user is still logged in,
// and otherwise shows the result.
Denial log_out(const Store& store, const Request& request) {
  Denial denial{{.status = 302, .headers = {{"Cache-Control", "no-store"}}}, "logged_out"};
  auto& headers = denial.response.headers;
  if (get_initiator(request) == Initiator::kSameOrigin) {
    const auto outcome = store.log_out(request);
    if (const auto* unconfirmed = std::get_if<LogoutUnconfirmed>(&outcome)) {
      headers.emplace_back("Set-Cookie", unconfirmed->set_cookie);
      denial.reason = "logout_unconfirmed: " + unconfirmed->reason;
    } else {
      headers.emplace_back("Set-Cookie", std::get<LoggedOut>(outcome).set_cookie);
    }
  } else {
    denial.reason = "logout_not_from_this_site";
  }
  headers.emplace_back("Location", "/_gate/logout");
  return denial;
}

}  // namespace

struct [[gnu::visibility("hidden")]] Guard::Impl {
  Impl(const Store& initial_store, GuardRules initial_rules, const GuardPages& pages)
      : store(initial_store),
        rules(std::move(initial_rules)),
        authenticated_policy(remove_anonymous_access(rules.policy)),
        login_page(resolve_page_path(pages.login, LoginPages().login)),
        second_factor_page(resolve_page_path(pages.second_factor, LoginPages().second_factor)) {}

  [[nodiscard]] std::variant<Session, Anonymous, Denial> check(const Policy& policy,
                                                               Request request) const {
    // The caller may have filled in the request itself.
    request.target = get_origin_form(request.target);
    if (rules.logout.matches(request.target)) return log_out(store, request);
    Lookup lookup =
        store.impl_->sessions.resolve_session(make_check_request(policy, request)).lookup;
    const Decision decision = decide_access(policy, request, lookup);
    if (decision == Decision::kAllow) return std::get<Session>(std::move(lookup));
    if (decision == Decision::kAllowAnonymous) return Anonymous{};
    Denial denial{make_plain_text_denial(decision, request, {login_page, second_factor_page}),
                  std::string(get_reason_code(decision))};
    if (const auto* unavailable = std::get_if<Unavailable>(&lookup)) {
      denial.reason += ": " + unavailable->reason;
    }
    return denial;
  }

  Store store;
  GuardRules rules;
  Policy authenticated_policy;
  std::string login_page;
  std::string second_factor_page;
};

Guard Guard::for_app(const Store& store, const std::string& app, const GuardPages& pages) {
  const std::string& file = store.impl_->config_file;
  if (file.empty()) {
    throw ConfigError("this store has no config file to take [app." + app +
                      "] from; use Store::open, or give the guard an AccessRule");
  }
  return Guard(std::make_shared<Impl>(store, read_guard_rules(file, app), pages));
}

Guard::Guard(const Store& store, const AccessRule& rule, const GuardPages& pages)
    : Guard(std::make_shared<Impl>(store, make_guard_rules(rule), pages)) {}

std::variant<Session, Denial> Guard::check(const Request& request) const {
  auto decision = impl_->check(impl_->authenticated_policy, request);
  if (auto* session = std::get_if<Session>(&decision)) return std::move(*session);
  return std::get<Denial>(std::move(decision));
}

std::variant<Session, Anonymous, Denial> Guard::check_public(const Request& request) const {
  const Policy& policy = impl_->rules.policy;
  // The target is empty under a CGI server that sets no REQUEST_URI, and may then be any URL.
  const bool may_need_login = request.target.empty() && !policy.require_login.empty();
  return impl_->check(may_need_login ? impl_->authenticated_policy : policy, request);
}

}  // namespace sessiongate
