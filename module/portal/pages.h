#pragma once

#include "module/portal/request_context.h"

// Handlers of the pages under /_gate/. Each runs on a pool thread, so it may block. router.cpp maps
// paths to handlers, and rejects cross-site POST requests before it calls one.
namespace sessiongate {

Response show_login(RequestContext& context);
Response handle_login_post(RequestContext& context);
Response handle_login_code_post(RequestContext& context);

// The paths under kOidcPathPrefix: the redirect to an OpenID Connect provider, and its callback.
inline constexpr std::string_view kOidcPathPrefix = "/_gate/oidc/";
Response handle_oidc_request(RequestContext& context);

Response show_step_up(RequestContext& context);
Response handle_step_up_post(RequestContext& context);

// Whether a browser would neither send nor store the session cookie with this request.
[[nodiscard]] bool lacks_tls_for_secure_cookie(const RequestContext& context);

Response show_logout(RequestContext& context);
Response handle_logout_post(RequestContext& context);

// Returns whether the request's host gets its session from the portal (login.home) by cross-domain
// SSO, which takes the three steps below.
[[nodiscard]] bool uses_portal_login(const RequestContext& context);
// Step 1, on the requesting site. If `via` is not empty, the user first visits that portal page.
Response redirect_to_portal(RequestContext& context, std::string_view via = {});
Response issue_sso_ticket(RequestContext& context);   // Step 2, on the portal.
Response redeem_sso_ticket(RequestContext& context);  // Step 3, on the requesting site.

// Returns the origin of the request, for a host that shares the login of login.home.
[[nodiscard]] std::string get_own_origin(const RequestContext& context);
// Returns the origins that issue_sso_ticket() has recorded in this browser, oldest first.
[[nodiscard]] std::vector<std::string> get_visited_sites(const RequestContext& context);
void set_visited_sites(RequestContext& context, const std::vector<std::string>& origins);

Response start_app_session(RequestContext& context);

Response show_health(RequestContext& context);
Response show_readiness(RequestContext& context);
Response show_metrics(RequestContext& context);

Response report_to_doctor(RequestContext& context);

Response show_whoami(RequestContext& context);
Response show_resume(RequestContext& context);
Response show_public_keys(RequestContext& context);
Response show_stylesheet(RequestContext& context);
Response show_logo(RequestContext& context);

}  // namespace sessiongate
