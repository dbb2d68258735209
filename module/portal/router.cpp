#include "module/portal/router.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <thread>

#include "lib/authz/decision.h"
#include "lib/base/text.h"
#include "lib/http/message.h"
#include "module/base/denial_log.h"
#include "module/clients/source_error.h"
#include "module/portal/account/account.h"
#include "module/portal/pages.h"

namespace sessiongate {
namespace {

using PageHandler = Response (*)(RequestContext&);

struct Route {
  std::string_view path;
  PageHandler get = nullptr;
  PageHandler post = nullptr;
  // Handlers that hash a password or query a user source must run on ThreadPools::logins.
  ThreadPool ThreadPools::* get_pool = &ThreadPools::pages;
  ThreadPool ThreadPools::* post_pool = &ThreadPools::logins;
};

// For a page whose GET handler also queries the accounts database.
constexpr Route make_database_route(std::string_view path, PageHandler get, PageHandler post) {
  return {path, get, post, &ThreadPools::logins};
}

constexpr auto kRoutes = std::to_array<Route>({
    {"/_gate/login", show_login, handle_login_post},
    {"/_gate/login/code", show_login, handle_login_code_post},
    {.path = kOidcPathPrefix, .get = handle_oidc_request, .get_pool = &ThreadPools::providers},
    make_database_route("/_gate/second-factor", show_step_up, handle_step_up_post),
    make_database_route(kAccountPage, require_session<show_account>,
                        require_session<handle_account_post>),
    make_database_route("/_gate/account/password", require_recent_auth<show_password>,
                        require_recent_auth<handle_password_post>),
    make_database_route(kFactorPage, require_recent_auth<show_factor>,
                        require_recent_auth<handle_factor_post>),
    make_database_route("/_gate/account/new-token", require_recent_auth<show_new_token>,
                        require_recent_auth<handle_new_token_post>),
    {.path = "/_gate/logout",
     .get = show_logout,
     .post = handle_logout_post,
     .post_pool = &ThreadPools::pages},
    {"/_gate/hand-over", issue_sso_ticket},
    {"/_gate/arrive", redeem_sso_ticket},
    {.path = "/_gate/doctor", .post = report_to_doctor, .post_pool = &ThreadPools::pages},
    {"/_gate/whoami", show_whoami},
    {"/_gate/resume", show_resume},
    {"/_gate/jwks.json", show_public_keys},
    {"/_gate/style.css", show_stylesheet},
    {"/_gate/logo", show_logo},
    {"/_gate/health", show_health},
    {"/_gate/ready", show_readiness},
    {"/_gate/metrics", show_metrics},
});

const Route* find_route(const Request& request) {
  std::string_view path = request.target.substr(0, request.target.find('?'));
  if (path.starts_with(kOidcPathPrefix)) path = kOidcPathPrefix;
  const auto* route = std::ranges::find(kRoutes, path, &Route::path);
  return route == kRoutes.end() ? nullptr : route;
}

Response handle_form_post(RequestContext& context, PageHandler handler) {
  if (get_initiator(context.request) == Initiator::kCrossOrigin)
    return context.reject_request(403, "cross_site");
  if (context.server_request.is_body_too_large())
    return context.reject_request(413, "form_too_large");
  if (!context.server_request.get_body().empty() &&
      !to_lower_case(context.server_request.get_param("CONTENT_TYPE"))
           .starts_with("application/x-www-form-urlencoded")) {
    return context.reject_request(415, "form_encoding");
  }
  return handler(context);
}

Response dispatch_route(RequestContext& context, const Route* route) try {
  if (route == nullptr) return context.reject_request(404, "not_found");
  if (is_get_or_head(context.request) && route->get != nullptr) return route->get(context);
  if (context.request.method == "POST" && route->post != nullptr)
    return handle_form_post(context, route->post);
  Response response = context.reject_request(405, "wrong_method");
  std::vector<std::string> methods;
  if (route->get != nullptr) methods = {"GET", "HEAD"};
  if (route->post != nullptr) methods.emplace_back("POST");
  response.headers.emplace_back("Allow", join(methods, ", "));
  return response;
} catch (const SourceDown& outage) {
  return context.reject_request(Unavailable{outage.what()});
}

// Longer than the rate limiter's reservations, and shorter than the web servers' 60 s timeouts.
constexpr std::chrono::seconds kRetryTimeout{40};

// A request for a page, as a job of `pool`.
struct PageJob {
  std::shared_ptr<Runtime> runtime;
  ThreadPool& pool;
  ServerRequest& server_request;
  Request request;
  const Route* route;
  bool app_starts_session;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::now() + kRetryTimeout;

  void submit() const {
    if (std::chrono::steady_clock::now() < deadline && pool.submit(*this)) return;
    log_rejected_request(request, 503, "overloaded");
    // The delay slows down a client that retries immediately.
    server_request.send_response(to_cgi(make_plain_text_denial(Decision::kUnavailable, request)),
                                 std::chrono::seconds(1));
  }

  void operator()() const try {
    RequestContext context(*runtime, server_request, request);
    Response response =
        app_starts_session ? start_app_session(context) : dispatch_route(context, route);
    std::string text = context.serialize_response(std::move(response));
    server_request.send_response(std::move(text), context.get_delay());
  } catch (const RetryRequest& retry) {
    std::this_thread::sleep_for(retry.backoff);
    submit();
  } catch (const std::exception& error) {
    log_rejected_request(request, 503,
                         fmt::format("internal_error cause={:?}", std::string(error.what())));
    server_request.send_response(to_cgi(make_plain_text_denial(Decision::kUnavailable, request)),
                                 {});
  }
};

}  // namespace

void serve_page(const std::shared_ptr<Runtime>& runtime, ThreadPools& pools,
                ServerRequest& server_request, const Request& request) {
  const bool app_starts_session = !server_request.get_param("SG_START").empty();
  const Route* route = find_route(request);
  ThreadPool* pool = app_starts_session ? &pools.logins : &pools.pages;
  if (route != nullptr)
    pool = &(pools.*(is_get_or_head(request) ? route->get_pool : route->post_pool));

  PageJob{runtime, *pool, server_request, request, route, app_starts_session}.submit();
}

}  // namespace sessiongate
