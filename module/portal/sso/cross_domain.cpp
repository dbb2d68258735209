#include <fmt/core.h>

#include <algorithm>

#include "lib/authz/decision.h"
#include "lib/base/text.h"
#include "module/authn/browser_box.h"
#include "module/base/sealed_form.h"
#include "module/base/short_digest.h"
#include "module/portal/pages.h"

// Cross-domain SSO. The requesting site sets a random binding cookie and redirects to the portal
// (login.home) with the public key derived from it. The portal encrypts the session cookie to that
// key, and seals the ciphertext, the site and an expiry time into a ticket. The requesting site
// accepts the ticket once, and can decrypt the ciphertext only with the binding cookie. Both sites
// then share one session, so one logout revokes it on both.
namespace sessiongate {
namespace {

constexpr std::chrono::seconds kTicketTtl{30};
constexpr std::string_view kTicketPurpose = "hand-over ticket";
constexpr std::string_view kBindingCookie = "binding";
constexpr std::string_view kSitesCookie = "sites";

// A logout takes two redirects for each site, and browsers stop after 20.
constexpr std::size_t kMaxVisitedSites = 7;

// The redirect target shares its URL with a ticket, and is encoded again if a login is required.
constexpr std::size_t kMaxEncodedTargetBytes = 4400;

template <typename Predicate>
const Url* find_site(const RequestContext& context, Predicate matches) {
  const std::vector<Url>& sites = context.runtime.config.login.sites;
  const auto found = std::ranges::find_if(sites, matches);
  return found == sites.end() ? nullptr : &*found;
}

const Url* find_current_site(const RequestContext& context) {
  return find_site(context,
                   [&](const Url& site) { return site.matches_host(context.request.host); });
}

const Url* find_site_by_origin(const RequestContext& context, std::string_view origin) {
  return find_site(context, [&](const Url& site) { return site.get_origin() == origin; });
}

Response reject_ticket(const RequestContext& context, std::string_view reason,
                       std::string_view cause) {
  return context.reject_request(403, reason, cause, {{"log_in", "/_gate/login"}});
}

void add_visited_site(RequestContext& context, const std::string& origin) {
  std::vector<std::string> origins = get_visited_sites(context);
  std::erase(origins, origin);
  if (origins.size() >= kMaxVisitedSites) origins.erase(origins.begin());
  origins.push_back(origin);
  set_visited_sites(context, origins);
}

}  // namespace

std::string get_own_origin(const RequestContext& context) {
  if (const Url* site = find_current_site(context)) return site->get_origin();
  return fmt::format("{}://{}", context.runtime.config.login.portal.value_or(Url()).scheme,
                     context.request.host);
}

std::vector<std::string> get_visited_sites(const RequestContext& context) {
  std::vector<std::string> origins;
  for (std::string_view rest = context.get_cookie(kSitesCookie); !rest.empty();) {
    // The cookie is the client's input: only configured sites may become redirect targets.
    if (const Url* site = find_site_by_origin(context, take_until(rest, '|'))) {
      origins.push_back(site->get_origin());
    }
  }
  return origins;
}

void set_visited_sites(RequestContext& context, const std::vector<std::string>& origins) {
  context.set_cookie({kSitesCookie, join(origins, "|"), kMaxCookieTtl});
}

bool uses_portal_login(const RequestContext& context) {
  const std::optional<Url>& portal = context.runtime.config.login.portal;
  if (!portal || find_current_site(context) == nullptr) return false;
  const std::string request_host = strip_port(context.request.host);
  const std::string portal_host = strip_port(portal->authority);
  const std::string& domain = context.runtime.config.store.cookie.domain;
  return request_host != portal_host &&
         !(is_in_domain(request_host, domain) && is_in_domain(portal_host, domain));
}

Response redirect_to_portal(RequestContext& context, std::string_view via) {
  const std::string ticket_url = make_url_with_next(
      fmt::format("/_gate/hand-over?site={}&binding={}",
                  percent_encode(find_current_site(context)->get_origin()),
                  derive_box_public_key(context.ensure_binding_cookie(kBindingCookie))),
      context.get_redirect_target(), kMaxEncodedTargetBytes);
  return make_redirect_response(
      302, context.runtime.config.login.portal.value_or(Url()).get_origin() +
               (via.empty() ? ticket_url : make_url_with_next(via, ticket_url)));
}

Response issue_sso_ticket(RequestContext& context) {
  const Url* site = find_site_by_origin(context, context.get_field("site"));
  if (site == nullptr) return reject_ticket(context, "hand_over_failed", "not one of login.sites");
  const Lookup lookup = context.lookup_session();
  if (const auto* outage = std::get_if<Unavailable>(&lookup))
    return context.reject_request(*outage);
  const auto* session = std::get_if<Session>(&lookup);
  if (session == nullptr) {
    return make_redirect_response(302,
                                  make_url_with_next(LoginPages().login, context.request.target));
  }
  const std::optional<std::string> box =
      seal_box(context.get_field("binding"),
               context.runtime.sessions.find_cookie_value(*session, context.request.cookie));
  if (!box) return reject_ticket(context, "hand_over_failed", "the binding is no public key");
  add_visited_site(context, site->get_origin());
  const std::string callback_url =
      "/_gate/arrive?ticket=" + seal_form(context.runtime.keys, kTicketPurpose,
                                          {{"box", *box}, {"site", site->get_origin()}},
                                          kTicketTtl);
  return make_redirect_response(
      302, site->get_origin() +
               make_url_with_next(callback_url, context.get_field("next"), kMaxEncodedTargetBytes));
}

Response redeem_sso_ticket(RequestContext& context) {
  Runtime& runtime = context.runtime;
  const std::optional<Form> opened =
      unseal_form(runtime.keys, kTicketPurpose, context.get_field("ticket"));
  if (!opened) return reject_ticket(context, "hand_over_failed", "expired, or under another key");
  const Form& ticket = *opened;
  const Url* site = find_current_site(context);
  if (site == nullptr || site->get_origin() != ticket["site"]) {
    return reject_ticket(context, "hand_over_failed", "for another site");
  }
  // The ticket is consumed even in the wrong browser: an attacker who sent that browser here may
  // hold the matching binding cookie.
  const auto first_use = runtime.sessions.claim_once(
      "ticket-" + compute_short_digest(runtime.keys, kTicketPurpose, context.get_field("ticket")),
      4 * kTicketTtl);
  if (const auto* outage = std::get_if<Unavailable>(&first_use))
    return context.reject_request(*outage);
  if (!std::get<bool>(first_use)) return reject_ticket(context, "hand_over_failed", "used before");
  if (context.get_cookie(kBindingCookie).empty()) {
    return reject_ticket(context, "cookie_dropped", "the binding cookie is missing");
  }
  const std::optional<std::string> value =
      open_box(context.get_cookie(kBindingCookie), ticket["box"]);
  if (!value) return reject_ticket(context, "hand_over_failed", "begun in another browser");
  const std::string cookie =
      fmt::format("{}={}", get_cookie_name(runtime.config.store.cookie), *value);
  const Lookup lookup = runtime.sessions.resolve_session({.cookie_header = cookie}).lookup;
  if (const auto* outage = std::get_if<Unavailable>(&lookup))
    return context.reject_request(*outage);
  const auto* session = std::get_if<Session>(&lookup);
  if (session == nullptr) return reject_ticket(context, "hand_over_failed", "no such session here");
  context.add_cookie_header(
      make_browser_session_cookie(runtime, context.request, *session, *value));
  // An app's login_cookies setting needs evidence that the client stores cookies, for the whole
  // session lifetime.
  context.set_cookie({"arrived", "1", kMaxCookieTtl});
  return make_redirect_response(302, context.get_redirect_target());
}

}  // namespace sessiongate
