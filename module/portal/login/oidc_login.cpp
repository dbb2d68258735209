#include <fmt/core.h>

#include "lib/authz/decision.h"
#include "lib/base/text.h"
#include "lib/session/identity.h"
#include "module/base/sealed_form.h"
#include "module/clients/source_error.h"
#include "module/observability/audit.h"
#include "module/oidc/rejection.h"
#include "module/portal/login/login.h"
#include "module/portal/login/login_attempts.h"
#include "module/portal/pages.h"

// The browser gets one random binding cookie, and each login a sealed `state` with a salt. The
// nonce, the PKCE verifier and the value that binds `state` to the cookie are keyed hashes of the
// cookie and the salt. So the server stores nothing, any gate can complete a login, and concurrent
// tabs neither conflict nor accumulate cookies.
namespace sessiongate {
namespace {

constexpr std::string_view kStatePurpose = "oidc state";
constexpr std::string_view kBindingCookie = "oidc";
constexpr std::chrono::minutes kStateTtl{30};
// The redirect target is part of `state`, whose size providers limit.
constexpr std::size_t kMaxRedirectTargetBytes = 1500;

std::string derive_flow_value(const RequestContext& context, std::string_view purpose,
                              std::string_view cookie, std::string_view salt) {
  const auto digest =
      context.runtime.keys.compute_digest(purpose, fmt::format("{} {}", salt, cookie));
  return to_base64(std::string(digest.begin(), digest.end()));
}

// Each provider has its own callback path, which prevents mix-up attacks.
std::string get_provider_path(const oidc::OidcClient& provider) {
  return std::string(kOidcPathPrefix) + provider.get_settings().name;
}

// A Secure cookie implies TLS, also behind a load balancer that does not forward the scheme.
std::string get_request_origin(const RequestContext& context) {
  const std::string plain = "http://" + std::string(context.request.host);
  const bool tls = context.request.scheme == "https" ||
                   (context.runtime.config.store.cookie.secure && !oidc::is_loopback_url(plain));
  const auto url = Url::parse(tls ? "https://" + std::string(context.request.host) : plain);
  return url ? url->get_origin() : "";
}

// Returns the portal's origin if it shares the cookie domain, so that only one redirect URI must be
// registered. Returns the request's origin otherwise.
std::string get_callback_origin(const RequestContext& context) {
  const GateConfig& config = context.runtime.config;
  const auto shares_cookie_domain = [&](std::string_view authority) {
    return is_in_domain(strip_port(authority), config.store.cookie.domain);
  };
  const std::optional<Url>& portal = config.login.portal;
  return portal && shares_cookie_domain(portal->authority) &&
                 shares_cookie_domain(context.request.host)
             ? portal->get_origin()
             : get_request_origin(context);
}

std::string make_state_redirect_target(const RequestContext& context) {
  std::string next(truncate_target(context.get_redirect_target(), kMaxRedirectTargetBytes));
  if (next.empty()) next = context.runtime.config.login.default_page;
  const bool changes_site =
      next.starts_with('/') && get_callback_origin(context) != get_request_origin(context);
  return changes_site ? get_request_origin(context) + next : next;
}

oidc::AuthorizationFlow make_flow(const RequestContext& context, const oidc::OidcClient& provider,
                                  std::string_view cookie, std::string_view salt, bool again) {
  return {.redirect_uri = get_callback_origin(context) + get_provider_path(provider) + "/callback",
          .nonce = derive_flow_value(context, "oidc nonce", cookie, salt),
          .code_verifier = derive_flow_value(context, "oidc verifier", cookie, salt),
          .forces_login = again};
}

Response redirect_to_provider(RequestContext& context, oidc::OidcClient& provider) {
  const bool again = !context.get_field("again").empty();
  if (uses_portal_login(context))
    return redirect_to_portal(context, add_again_parameter(context, get_provider_path(provider)));
  const std::string cookie = context.ensure_binding_cookie(kBindingCookie);
  const std::string salt = to_base64(generate_random_bytes(16));
  const std::string state =
      seal_form(context.runtime.keys, kStatePurpose,
                {{"provider", provider.get_settings().name},
                 {"salt", salt},
                 {"binding", derive_flow_value(context, "oidc binding", cookie, salt)},
                 {"again", std::string(context.get_field("again").substr(0, kConfirmAgain.size()))},
                 {"next", make_state_redirect_target(context)}},
                kStateTtl);
  return make_redirect_response(302, provider.build_authorization_url(
                                         make_flow(context, provider, cookie, salt, again), state));
}

Response reject_oidc_login(RequestContext& context, const oidc::OidcClient& provider,
                           const PageError& page_error, std::string_view user = {}) {
  audit::record_event("login_failed", {{"address", context.request.address},
                                       {"user", user.substr(0, kMaxNameBytes)},
                                       {"reason", page_error.reason},
                                       {"source", provider.get_settings().get_source_name()}});
  return reject_login(context, page_error);
}

// Redeems the code of a callback whose `state` is valid. Throws oidc::Rejection and SourceDown.
oidc::AuthenticationResult redeem_code(const RequestContext& context, oidc::OidcClient& provider,
                                       const Form& state) {
  if (!context.get_field("iss").empty() &&
      context.get_field("iss") != provider.get_settings().issuer) {
    throw oidc::Rejection("the response names another issuer");
  }
  const bool again = !state["again"].empty();
  oidc::AuthenticationResult authentication = provider.redeem_code(
      make_flow(context, provider, context.get_cookie(kBindingCookie), state["salt"], again),
      context.get_field("code"));
  if (state["again"] == kConfirmAgain && !authentication.is_recent) {
    throw oidc::Rejection(
        "the provider ignored prompt=login, or sent no auth_time; see trust_prompt");
  }
  return authentication;
}

// Resolves `reservation`: a rejected callback counts as a failure, and an outage does not.
Response complete_oidc_login(RequestContext& context, oidc::OidcClient& provider, const Form& state,
                             const Reservation& reservation) {
  Throttle& throttle = context.runtime.throttle;
  oidc::AuthenticationResult authentication;
  try {
    authentication = redeem_code(context, provider, state);
  } catch (const oidc::Rejection&) {
    throttle.record_failure(reservation);
    throw;
  } catch (...) {
    throttle.release_attempt(reservation);
    throw;
  }
  const UserLookup resolved_user = provider.is_user_allowed(authentication)
                                       ? context.runtime.directory.allow_external_user(
                                             authentication.identity, authentication.subject)
                                       : Denied{"not covered by the provider's allow"};
  if (const auto* denied = std::get_if<Denied>(&resolved_user)) {
    throttle.record_failure(reservation);
    const PageError generic{403, "provider_user_refused", std::string(denied->reason)};
    return reject_oidc_login(context, provider, get_identity_error(*denied).value_or(generic),
                             authentication.identity.user);
  }
  throttle.release_attempt(reservation);
  if (const auto* outage = std::get_if<Unavailable>(&resolved_user)) {
    return reject_login(context, {503, "unavailable", outage->reason});
  }
  context.set_cookie({kDeviceCookie, throttle.add_provider_entry(context.get_cookie(kDeviceCookie)),
                      kMaxCookieTtl});
  return finish_login(context, {.identity = std::get<Identity>(resolved_user),
                                .details = {.second_factor = authentication.second_factor},
                                .is_recent = authentication.is_recent});
}

Response handle_callback(RequestContext& context, oidc::OidcClient& provider) {
  const std::optional<Form> opened =
      unseal_form(context.runtime.keys, kStatePurpose, context.get_field("state"));
  if (!opened || (*opened)["provider"] != provider.get_settings().name) {
    return reject_login(context,
                        {400, "login_expired", "the state parameter is expired or invalid"});
  }
  const Form& state = *opened;
  context.set_redirect_target(state["next"]);
  const std::string_view cookie = context.get_cookie(kBindingCookie);
  if (cookie.empty()) return reject_login(context, make_missing_cookie_error(context));
  if (!equals_constant_time(derive_flow_value(context, "oidc binding", cookie, state["salt"]),
                            state["binding"])) {
    return reject_login(context, {400, "login_expired", "begun in another browser"});
  }
  const std::string_view error = context.get_field("error").substr(0, 64);
  if (error == "temporarily_unavailable" || error == "server_error") {
    throw SourceDown(fmt::format("{} says {}", provider.get_settings().issuer, error));
  }
  if (!error.empty()) return reject_login(context, {403, "provider_refused", std::string(error)});
  const auto decision = resolve_decision(
      context, context.runtime.throttle.begin_callback(context.request.address, cookie,
                                                       context.get_cookie(kDeviceCookie)));
  if (const auto* page_error = std::get_if<PageError>(&decision))
    return reject_login(context, *page_error);
  return complete_oidc_login(context, provider, state, std::get<Reservation>(decision));
}

}  // namespace

Response handle_oidc_request(RequestContext& context) {
  const std::string_view path = context.request.target.substr(0, context.request.target.find('?'));
  for (const auto& provider : context.runtime.config.providers) {
    try {
      if (path == get_provider_path(*provider)) return redirect_to_provider(context, *provider);
      if (path == get_provider_path(*provider) + "/callback")
        return handle_callback(context, *provider);
    } catch (const oidc::Rejection& rejection) {
      return reject_oidc_login(context, *provider, {403, "provider_failed", rejection.what()});
    } catch (const SourceDown& outage) {
      return reject_login(context, {503, "provider_down", outage.what()});
    }
  }
  return context.reject_request(404, "not_found");
}

}  // namespace sessiongate
