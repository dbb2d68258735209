#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "lib/authz/decision.h"
#include "lib/http/message.h"
#include "module/portal/pages.h"

// A host can delete only its own cookie and clear only its own cache. So a logout is redirected
// from a second domain to login.home, and from there through each site that received the session. A
// GET never revokes a valid session: a host that still has one shows the form, which prevents CSRF.
namespace sessiongate {
namespace {

constexpr const char* kLogoutPage = "/_gate/logout";

// Returns the validated `next` parameter, or an empty string if there is none.
std::string get_optional_redirect_target(const RequestContext& context) {
  return context.get_field("next").empty() ? "" : context.get_redirect_target();
}

// Returns the `remaining` parameter: how many visited sites are left. The URL carries it so that
// the redirects terminate even if the list's cookie cannot be changed, as under a former
// cookie.domain.
std::optional<std::size_t> get_remaining_count(const RequestContext& context) {
  const std::string_view text = context.get_field("remaining");
  std::size_t count = 0;
  if (std::from_chars(text.begin(), text.end(), count).ec != std::errc()) return std::nullopt;
  return count;
}

std::vector<std::string> get_remaining_sites(const RequestContext& context) {
  std::vector<std::string> sites = get_visited_sites(context);
  sites.resize(std::min(sites.size(), get_remaining_count(context).value_or(sites.size())));
  return sites;
}

// Returns the URL at which the logout continues on `origin`.
std::string make_continuation_url(const RequestContext& context, const std::string& origin,
                                  std::optional<std::size_t> remaining_count) {
  std::string url = origin + kLogoutPage + "?continued=1";
  if (remaining_count) url += fmt::format("&remaining={}", *remaining_count);
  std::string next = get_optional_redirect_target(context);
  if (next.starts_with('/')) next.insert(0, get_own_origin(context));
  return next.empty() ? url : make_url_with_next(url, next);
}

// Returns the URL of the next host that may have a session, or std::nullopt if none is left.
std::optional<std::string> find_continuation_url(const RequestContext& context) {
  if (const auto& portal = context.runtime.config.login.portal;
      portal && uses_portal_login(context)) {
    return make_continuation_url(context, portal->get_origin(), get_remaining_count(context));
  }
  const std::vector<std::string> sites = get_remaining_sites(context);
  if (sites.empty()) return std::nullopt;
  return make_continuation_url(context, sites.back(), sites.size() - 1);
}

Response reject_incomplete_logout(RequestContext& context, const std::string& logout_url) {
  context.log_rejection(409, "logout_incomplete");
  return make_json_response(409, {{"error", "logout_incomplete"},
                                  {"message", context.renderer.get_message("logout_incomplete")},
                                  {"next", logout_url}});
}

Response refuse_without_tls(RequestContext& context) {
  std::string url = "https://" + strip_port(context.request.host) + kLogoutPage;
  if (context.accepts_json()) return reject_incomplete_logout(context, url);
  return context.reject_request(409, "logout_incomplete", "the Secure cookie needs TLS",
                                {{"retry", std::move(url)}});
}

// Makes the browser evict what the cache headers did not keep out.
Response clear_caches(RequestContext& context, Response response) {
  // Chromium restores a no-store page from the back/forward cache unless more cookies have changed
  // since it loaded than were set by the redirects that led to it. The redirects of a login set up
  // to ten. An overwrite counts twice.
  constexpr int kCookieWriteCount = 10;
  for (int index = 0; index < kCookieWriteCount; ++index) {
    context.set_cookie({.suffix = "evict", .value = std::to_string(index)});
  }
  context.set_cookie({.suffix = "evict"});
  // For subresources, and pages of an nginx block that overrides our add_header. Requires HTTPS.
  response.headers.emplace_back("Clear-Site-Data", R"("cache")");
  return response;
}

Response respond_to_script(RequestContext& context, const SignOutResult& result) {
  const std::optional<std::string> continuation_url = find_continuation_url(context);
  if (continuation_url && uses_portal_login(context) && !result.revoked_session) {
    return reject_incomplete_logout(context, *continuation_url);
  }
  const std::string next = get_optional_redirect_target(context);
  return clear_caches(
      context, make_json_response(
                   200, {{"next", continuation_url.value_or(next.empty() ? kLogoutPage : next)}}));
}

Response respond_to_browser(RequestContext& context) {
  if (const std::optional<std::string> continuation_url = find_continuation_url(context)) {
    Response response = make_redirect_response(303, *continuation_url);
    if (uses_portal_login(context)) return clear_caches(context, response);
    std::vector<std::string> sites = get_remaining_sites(context);
    sites.pop_back();
    set_visited_sites(context, sites);
    // Clears before the first site, which may be down, but not between sites: it can take seconds.
    return get_remaining_count(context) ? response : clear_caches(context, response);
  }
  if (const std::string next = get_optional_redirect_target(context); !next.empty()) {
    return clear_caches(context, make_redirect_response(303, next));
  }
  if (!is_get_or_head(context.request)) return make_redirect_response(303, kLogoutPage);
  return clear_caches(context, make_message_page(context.renderer, 200, "logged_out",
                                                 {{"log_in", "/_gate/login"}}));
}

}  // namespace

// Browsers send Sec-Fetch-Site exactly where they keep Secure cookies, localhost included.
bool lacks_tls_for_secure_cookie(const RequestContext& context) {
  const Request& request = context.request;
  return context.runtime.config.store.cookie.secure && request.scheme != "https" &&
         request.sec_fetch_site.empty() && !request.origin.starts_with("https:");
}

Response show_logout(RequestContext& context) {
  const Lookup lookup = context.lookup_session();
  // The cookie grants no access, but may be that of an unconfirmed logout, which is now retried.
  if (std::holds_alternative<NoSession>(lookup)) return handle_logout_post(context);
  if (context.accepts_json()) return reject_incomplete_logout(context, kLogoutPage);

  // If the store is unavailable, submitting the form still deletes the session cookie.
  const auto* session = std::get_if<Session>(&lookup);
  Fields fields{{"user", session == nullptr ? "" : std::string(session->user())},
                {"next", get_optional_redirect_target(context)}};
  if (!context.get_field("continued").empty()) {
    fields["heading"] = context.renderer.get_message("logout_incomplete_title");
  }
  return make_html_response(200, context.renderer.render("logout", fields));
}

Response handle_logout_post(RequestContext& context) {
  const bool has_cookie =
      has_session_cookie(context.request.cookie, context.runtime.config.store.cookie);
  if (!has_cookie && lacks_tls_for_secure_cookie(context)) return refuse_without_tls(context);
  const SignOutResult result = sign_out(context.runtime, context.request);
  // A cross-site GET may lack a cookie that the browser has, and must not remove it.
  if (!is_get_or_head(context.request) || has_cookie) context.add_cookie_header(result.set_cookie);
  context.delay_response(result.effective_after);
  if (result.confirmed) {
    return context.accepts_json() ? respond_to_script(context, result)
                                  : respond_to_browser(context);
  }
  const std::string next = get_optional_redirect_target(context);
  return clear_caches(
      context,
      context.reject_request(
          503, "logout_unconfirmed", {},
          {{"retry", next.empty() ? kLogoutPage : make_url_with_next(kLogoutPage, next)}}));
}

}  // namespace sessiongate
