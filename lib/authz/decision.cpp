#include "lib/authz/decision.h"

#include <algorithm>

#include "lib/http/message.h"
#include "lib/http/url.h"

namespace sessiongate {
namespace {

// nginx's default fastcgi_params sets REMOTE_USER to the unverified name in a Basic header.
bool has_basic_user_mismatch(const Request& request, std::string_view verified_user) {
  const Authorization authorization = parse_authorization(request.authorization);
  return authorization.scheme == Authorization::kBasic && authorization.user != verified_user &&
         authorization.user != "";
}

// Whether `is_allowed` is true for `request` with each of its method overrides as the method.
template <typename Predicate>
bool allows_overrides(Request request, const OverrideHeaders& headers, Predicate is_allowed) {
  return std::ranges::all_of(list_method_overrides(request.target, headers),
                             [&](const std::string& method) {
                               request.method = method;
                               return is_allowed(request);
                             });
}

Decision decide_as_user(const Policy& policy, const Request& request, const Lookup& lookup,
                        const OverrideHeaders& headers) {
  if (std::holds_alternative<Unavailable>(lookup)) return Decision::kUnavailable;
  const auto* session = std::get_if<Session>(&lookup);
  if (session == nullptr) return Decision::kNoSession;
  if (has_basic_user_mismatch(request, session->user())) return Decision::kBasicUserMismatch;
  const auto is_allowed = [&](const Request& variant) {
    return policy.evaluate_rules(variant, session).value_or(false);
  };
  if (!is_allowed(request) ||
      (policy.has_method_rule() && !allows_overrides(request, headers, is_allowed))) {
    return Decision::kNotAllowed;
  }
  if (policy.needs_second_factor && !session->second_factor()) return Decision::kNeedsSecondFactor;
  return Decision::kAllow;
}

bool is_anonymous_allowed(const Policy& policy, const Request& request) {
  const bool is_public = (policy.allows_preflight && is_preflight(request)) ||
                         (std::ranges::count(policy.public_methods, request.method) > 0 &&
                          !policy.require_login.matches(request.target));
  return is_public && policy.evaluate_rules(request, nullptr).value_or(true) &&
         !has_basic_user_mismatch(request, "");
}

Response make_text_response(int status, std::string text) {
  return {.status = status,
          .headers = {{"Content-Type", "text/plain; charset=utf-8"}, {"Cache-Control", "no-store"}},
          .body = std::move(text) + '\n'};
}

// A redirect would drop a POST body, so only GET and HEAD navigations get one; others get 401.
Response make_login_redirect(std::string_view page, const Request& request, std::string text) {
  if (!is_navigation(request) || !is_get_or_head(request))
    return make_text_response(401, std::move(text));
  Response response = make_text_response(302, std::move(text));
  response.headers.emplace_back("Location", make_url_with_next(page, request.target));
  return response;
}

}  // namespace

std::string_view get_reason_code(Decision decision) {
  switch (decision) {
    case Decision::kAllow:
      return "admitted";
    case Decision::kAllowAnonymous:
      return "anonymous";
    case Decision::kNoSession:
      return "no_session";
    case Decision::kNeedsSecondFactor:
      return "needs_second_factor";
    case Decision::kNotAllowed:
      return "not_allowed";
    case Decision::kBasicUserMismatch:
      return "foreign_basic_name";
    case Decision::kUnavailable:
      break;
  }
  return "unavailable";
}

SessionLookupRequest make_check_request(const Policy& policy, const Request& request) {
  return {.cookie_header = request.cookie,
          .activity =
              policy.background.matches(request.target) ? Activity::kPassive : Activity::kRefresh};
}

Decision decide_access(const Policy& policy, const Request& request, const Lookup& lookup,
                       const OverrideHeaders& override_headers) {
  const Decision decision = decide_as_user(policy, request, lookup, override_headers);
  const auto is_public = [&](const Request& variant) {
    return is_anonymous_allowed(policy, variant);
  };
  // Anonymous access also applies to a logged-in user, and while the store is unavailable.
  if (decision != Decision::kAllow && is_public(request) &&
      allows_overrides(request, override_headers, is_public)) {
    return Decision::kAllowAnonymous;
  }
  return decision;
}

Response make_plain_text_denial(Decision decision, const Request& request,
                                const LoginPages& pages) {
  switch (decision) {
    case Decision::kNoSession:
      return make_login_redirect(pages.login, request, "Log in first.");
    case Decision::kNeedsSecondFactor:
      return make_login_redirect(pages.second_factor, request,
                                 "Log in with your second factor first.");
    case Decision::kNotAllowed:
      return make_text_response(403, "You are not allowed to do this.");
    case Decision::kBasicUserMismatch:
      return make_text_response(
          403, "The name in the Authorization header is not the user who is logged in.");
    default:
      return make_text_response(503, "Logins cannot be checked just now. Try again in a moment.");
  }
}

std::string make_url_with_next(std::string_view page, std::string_view target,
                               std::size_t max_bytes) {
  const std::string next = percent_encode(truncate_target(target, max_bytes));
  if (next.empty() && !target.empty()) return std::string(page);
  const bool has_query = page.find('?') != std::string_view::npos;
  return std::string(page) + (has_query ? "&next=" : "?next=") + next;
}

}  // namespace sessiongate
