#include "module/authz/authz_response.h"

#include <fmt/format.h>

#include "lib/authz/decision.h"
#include "lib/base/text.h"
#include "lib/http/message.h"
#include "lib/session/identity.h"
#include "module/authn/api_token/token_repository.h"
#include "module/authn/redirect_target.h"
#include "module/authz/adapters/adapters.h"
#include "module/authz/login_cookies.h"
#include "module/base/denial_log.h"
#include "module/observability/metrics.h"
#include "module/portal/templates/responses.h"
#include "module/runtime/thread_pools.h"

namespace sessiongate {
namespace {

// Apache truncates a denial response at 8 KiB, including headers.
constexpr std::size_t kMaxDenialPageBytes = 6000;

void record_decision_metrics(const AuthzRequest& authz, std::string_view reason) {
  metrics::count_authorization(authz.app == nullptr ? std::string_view() : authz.app->name, reason,
                               std::chrono::steady_clock::now() - authz.start_time);
}

void allow_request(Runtime& runtime, const AuthzRequest& authz, const Session* session,
                   const SessionLookupResult& resolved, Credential credential) {
  const App& app = *authz.app;
  const Request& request = authz.request;
  AppCookies cookies = filter_app_cookies(runtime, authz, session);
  if (cookies.new_marker && is_navigation(request) && is_get_or_head(request)) {
    // Only a denial response can set a cookie on every web server.
    Response retry_redirect = make_redirect_response(
        302, resolve_redirect_target(runtime.config, request, request.target));
    retry_redirect.headers.emplace_back("Set-Cookie", *cookies.new_marker);
    deny_request(authz, "user_changed", retry_redirect);
    return;
  }
  AllowedRequest allowed{.app = app, .session = session, .cookie = std::move(cookies.header)};
  // A token may also be present under an authorization scheme that the gate does not parse.
  if (credential == Credential::kCookie && !app.basic_password &&
      request.authorization.find(kTokenPrefix) == std::string_view::npos) {
    allowed.authorization = request.authorization;
  }
  if (session != nullptr) {
    SelectedGroups groups = runtime.groups.select_groups(app, *session);
    allowed.groups = std::move(groups.list);
    allowed.cache_ttl = resolved.ttl;
    if (app.assertion_enabled) {
      allowed.assertion = runtime.assertions.sign(
          app.name, *session, allowed.groups, groups.truncated || has_incomplete_groups(*session));
    }
    if (app.basic_password) {
      const std::string pair = std::string(session->user()) + ':' + *app.basic_password;
      allowed.authorization = "Basic " + to_base64(pair, Base64::kPadded);
    }
  }
  record_decision_metrics(
      authz, get_reason_code(session == nullptr ? Decision::kAllowAnonymous : Decision::kAllow));
  authz.server_request->send_response(authz.frontend == Frontend::kNginx
                                          ? encode_nginx_allow(allowed)
                                          : encode_apache_allow(allowed, authz.frontend),
                                      {});
}

// Replaces the plain-text body of `denial` with an HTML page if `request` is a browser navigation.
Response add_error_page(Response denial, const Runtime& runtime, const Request& request,
                        std::string_view message, Fields fields) {
  if (!is_navigation(request) || denial.status == 302) return denial;
  Response page =
      make_message_page(*runtime.config.renderer, denial.status, message, std::move(fields));
  page.body = to_ascii_html(page.body);  // mod_authnz_fcgi labels every page as Latin-1.
  return page.body.size() > kMaxDenialPageBytes ? denial : page;
}

Response make_denial_with_page(const Runtime& runtime, const AuthzRequest& authz, Decision decision,
                               const Session* session) {
  const Request& request = authz.request;
  const Response denial = make_plain_text_denial(decision, request);
  switch (decision) {
    case Decision::kNoSession:
      return add_error_page(denial, runtime, request, "resend",
                            {{"new_tab", make_url_with_next(LoginPages().login, "/_gate/resume")}});
    case Decision::kNeedsSecondFactor:
      return add_error_page(
          denial, runtime, request, "resend",
          {{"new_tab", make_url_with_next(LoginPages().second_factor, "/_gate/resume")}});
    case Decision::kNotAllowed:
      return add_error_page(
          denial, runtime, request, "not_allowed",
          {{"user", std::string(session->user())},
           {"switch_user", make_url_with_next("/_gate/login?again=1", request.target)}});
    default:
      return add_error_page(denial, runtime, request, get_reason_code(decision), {});
  }
}

void send_decision(Runtime& runtime, const AuthzRequest& authz, const SessionLookupResult& resolved,
                   Credential credential, Decision decision) {
  const auto* session = std::get_if<Session>(&resolved.lookup);
  if (decision == Decision::kAllow || decision == Decision::kAllowAnonymous) {
    allow_request(runtime, authz, decision == Decision::kAllow ? session : nullptr, resolved,
                  credential);
    return;
  }
  Response denial = make_denial_with_page(runtime, authz, decision, session);
  // git and calendar clients send their token only when they are challenged.
  if (denial.status == 401 && !is_from_browser(authz.request)) {
    denial.headers.emplace_back("WWW-Authenticate",
                                "Basic realm=\"" + authz.app->name + R"(", charset="UTF-8")");
  }
  std::string reason(get_reason_code(decision));
  if (decision == Decision::kNoSession && credential == Credential::kToken) reason = "bad_token";
  if (session != nullptr) reason += fmt::format(" user={:?}", session->user());
  if (decision == Decision::kNotAllowed && has_incomplete_groups(*session)) {
    reason += " groups=incomplete";
  }
  if (const auto* outage = std::get_if<Unavailable>(&resolved.lookup)) {
    reason += fmt::format(" cause={:?}", outage->reason);
  }
  deny_request(authz, reason, denial);
}

// nginx's stock fastcgi_params passes the Basic name on as REMOTE_USER, so a name that differs from
// the user's is accepted only if the user's source resolves it to the same user.
void resolve_basic_name(Runtime& runtime, const AuthzRequest& authz,
                        const SessionLookupResult& resolved, Credential credential) {
  const auto decide_and_respond = [authz, credential](Runtime& active_runtime,
                                                      const SessionLookupResult& user,
                                                      bool is_same_user) {
    Decision decision = Decision::kBasicUserMismatch;
    if (is_same_user) {
      const std::string name(std::get<Session>(user.lookup).user());
      const std::string authorization = "Basic " + to_base64(name + ':', Base64::kPadded);
      Request request = authz.request;
      request.authorization = authorization;
      decision = decide_access(authz.app->policy, request, user.lookup, authz.override_headers);
    }
    send_decision(active_runtime, authz, user, credential, decision);
  };
  const auto& session = std::get<Session>(resolved.lookup);
  const std::string name = parse_authorization(authz.request.authorization).user.value_or("");
  if (const std::optional<bool> is_same_user = runtime.name_cache.find_cached(name, session)) {
    decide_and_respond(runtime, resolved, *is_same_user);
    return;
  }
  const bool accepted = authz.pools->name_lookups.submit(
      [shared_runtime = runtime.shared_from_this(), authz, session, name, decide_and_respond] {
        try {
          const auto result = shared_runtime->name_cache.query_source(name, session);
          if (const auto* outage = std::get_if<Unavailable>(&result)) {
            deny_unavailable(authz, outage->reason);
          } else {
            // Without the cache TTL, which may have elapsed during the query.
            decide_and_respond(*shared_runtime, SessionLookupResult{session},
                               std::get<bool>(result));
          }
        } catch (const std::exception& error) {
          deny_unavailable(authz, error.what());
        }
      });
  if (!accepted) deny_unavailable(authz, "too many name lookups are waiting");
}

}  // namespace

void complete_authorization(Runtime& runtime, const AuthzRequest& authz,
                            const SessionLookupResult& resolved, Credential credential) {
  const Decision decision =
      decide_access(authz.app->policy, authz.request, resolved.lookup, authz.override_headers);
  if (decision == Decision::kBasicUserMismatch) {
    resolve_basic_name(runtime, authz, resolved, credential);
  } else {
    send_decision(runtime, authz, resolved, credential, decision);
  }
}

void deny_request(const AuthzRequest& authz, std::string_view reason, const Response& response,
                  std::chrono::milliseconds delay) {
  record_decision_metrics(authz, reason.substr(0, reason.find(' ')));
  log_rejected_request(authz.request, response.status, reason, authz.app_name);
  authz.server_request->send_response(
      authz.frontend == Frontend::kNginx ? encode_nginx_deny(response) : to_cgi(response), delay);
}

void deny_misconfigured(const Runtime& runtime, const AuthzRequest& authz, std::string_view reason,
                        std::string_view remedy) {
  Response denial = make_plain_text_denial(Decision::kNotAllowed, authz.request);
  denial.body = to_ascii_html(runtime.config.renderer->get_message(reason)) + '\n';
  deny_request(authz, fmt::format("{} cure={:?}", reason, remedy),
               add_error_page(denial, runtime, authz.request, reason, {}));
}

void deny_unavailable(const AuthzRequest& authz, std::string_view cause) {
  deny_request(authz, fmt::format("unavailable cause={:?}", cause),
               make_plain_text_denial(Decision::kUnavailable, authz.request));
}

}  // namespace sessiongate
