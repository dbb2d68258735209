#include "module/authz/authz_service.h"

#include <fmt/core.h>

#include "lib/authz/decision.h"
#include "lib/http/message.h"
#include "module/authn/login_flow.h"
#include "module/authz/authz_response.h"
#include "module/authz/lookup_batcher.h"
#include "module/authz/web_server_secret.h"
#include "module/observability/metrics.h"
#include "module/portal/templates/responses.h"

namespace sessiongate {
namespace {

template <typename Work>
void run_on_pool(ThreadPool& pool, const AuthzRequest& authz, const Work& work) {
  const bool accepted = pool.submit([authz, work] {
    try {
      work();
    } catch (const std::exception& error) {
      deny_unavailable(authz, error.what());
    }
  });
  if (!accepted) deny_unavailable(authz, "too many requests are waiting");
}

}  // namespace

AuthzService::AuthzService(ThreadPools& pools)
    : pools_(pools), batcher_(std::make_shared<LookupBatcher>()) {}

void AuthzService::start_authorization(const std::shared_ptr<Runtime>& runtime,
                                       AuthzRequest& authz) {
  const auto app = runtime->config.apps.find(authz.app_name);
  if (app == runtime->config.apps.end()) {
    deny_misconfigured(*runtime, authz, "unknown_app",
                       "give this location the name of an [app.NAME], before the include on nginx");
    return;
  }
  authz.app = &app->second;
  authz.pools = &pools_;
  if (authz.frontend == Frontend::kStockApache) {
    if (const auto setting = authz.app->find_module_only_setting(); !setting.empty()) {
      deny_misconfigured(*runtime, authz, "needs_module",
                         fmt::format("load mod_sessiongate, or remove the setting {}", setting));
      return;
    }
  }
  if (authz.app->basic_password &&
      !equals_constant_time(authz.web_server_secret, derive_web_server_secret(runtime->keys))) {
    deny_misconfigured(
        *runtime, authz, "needs_web_server_secret",
        "basic_password is sent only to a web server with the right secret.conf; run "
        "sessiongate-setup, and reload the web server");
    return;
  }
  if (authz.app->logout.matches(authz.request.target)) {
    handle_app_logout(runtime, authz);
    return;
  }
  if (const auto credentials = parse_authorization(authz.request.authorization);
      is_token(credentials.secret)) {
    authorize_token(runtime, authz, credentials.secret);
    return;
  }
  const SessionLookupRequest request = make_check_request(authz.app->policy, authz.request);
  const std::optional<SessionLookupResult> resolved = runtime->sessions.resolve_from_cache(request);
  metrics::count_lookup(resolved.has_value());
  if (resolved) {
    batcher_->count_cache_hit();
    complete_authorization(*runtime, authz, *resolved, Credential::kCookie);
  } else {
    batcher_->add_lookup(runtime, authz, request);
  }
}

void AuthzService::flush_lookups() { batcher_->flush(pools_.store_reads); }

void AuthzService::authorize_token(const std::shared_ptr<Runtime>& runtime,
                                   const AuthzRequest& authz, const std::string& token) {
  const std::optional<SessionLookupResult> resolved =
      runtime->tokens.authenticate_from_cache(token, authz.app_name);
  metrics::count_lookup(resolved.has_value());
  if (resolved) {
    complete_authorization(*runtime, authz, *resolved, Credential::kToken);
    return;
  }
  run_on_pool(pools_.tokens, authz, [runtime, authz, token] {
    complete_authorization(*runtime, authz, runtime->tokens.authenticate(token, authz.app_name),
                           Credential::kToken);
  });
}

void AuthzService::handle_app_logout(const std::shared_ptr<Runtime>& runtime,
                                     const AuthzRequest& authz) {
  // Any site can link to the app's logout URL, so the user must confirm unless the request came
  // from this site.
  if (get_initiator(authz.request) != Initiator::kSameOrigin) {
    deny_request(authz, "logout_not_from_this_site", make_redirect_response(302, "/_gate/logout"));
    return;
  }
  run_on_pool(pools_.pages, authz, [runtime, authz] {
    const SignOutResult result = sign_out(*runtime, authz.request);
    Response response = make_redirect_response(302, result.page);
    response.headers.emplace_back("Set-Cookie", result.set_cookie);
    deny_request(authz, result.confirmed ? "logged_out" : "logout_unconfirmed", response,
                 result.effective_after);
  });
}

}  // namespace sessiongate
