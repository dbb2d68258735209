#include "module/portal/request_context.h"

#include <fmt/format.h>

#include "lib/base/text.h"
#include "lib/http/message.h"
#include "module/authn/redirect_target.h"
#include "module/base/denial_log.h"
#include "module/base/sealed_form.h"

namespace sessiongate {
namespace {

constexpr std::string_view kRecentAuthPurpose = "fresh login";

// Applied by a timer. It limits the rate of an attacker who waits for each response.
constexpr std::chrono::milliseconds kThrottledDelay{500};

std::string_view get_query_string(std::string_view target) {
  const std::size_t separator_index = target.find('?');
  return separator_index == std::string_view::npos ? "" : target.substr(separator_index + 1);
}

}  // namespace

RequestContext::RequestContext(Runtime& current_runtime, const ServerRequest& fastcgi_request,
                               const Request& http_request)
    : runtime(current_runtime),
      server_request(fastcgi_request),
      request(http_request),
      query_(get_query_string(http_request.target)),
      form_(server_request.get_body()) {}

std::string_view RequestContext::get_field(std::string_view name) const {
  return form_[name].empty() ? query_[name] : form_[name];
}

std::string RequestContext::get_redirect_target() const {
  return resolve_redirect_target(runtime.config, request,
                                 redirect_target_ ? *redirect_target_ : get_field("next"));
}

Lookup RequestContext::lookup_session() const {
  return runtime.sessions.resolve_session({request.cookie, Activity::kPassive}).lookup;
}

std::chrono::seconds RequestContext::get_recent_auth_ttl(const Session& session) const {
  const std::optional<Form> proof =
      unseal_form(runtime.keys, kRecentAuthPurpose, get_cookie("fresh"));
  return proof && (*proof)["session"] == session.id() ? get_remaining_ttl(*proof)
                                                      : std::chrono::seconds(0);
}

bool RequestContext::accepts_json() const {
  return request.accept.find("application/json") != std::string_view::npos &&
         !is_navigation(request);
}

std::string_view RequestContext::get_cookie(std::string_view suffix) const {
  return find_own_cookie(request.cookie, runtime.config.store.cookie, suffix);
}

std::string RequestContext::ensure_binding_cookie(std::string_view suffix) {
  std::string value(get_cookie(suffix));
  if (value.empty()) {
    value = to_base64(generate_random_bytes(16));
    set_cookie({.suffix = suffix, .value = value});
  }
  return value;
}

void RequestContext::set_cookie(const SetCookie& attributes) {
  add_cookie_header(sessiongate::format_set_cookie(runtime.config.store.cookie,
                                                   strip_port(request.host), attributes));
}

void RequestContext::set_session(const SignInResult& signed_in,
                                 std::chrono::seconds recent_auth_ttl) {
  add_cookie_header(signed_in.set_cookie);
  delay_response(signed_in.effective_after);
  if (recent_auth_ttl.count() <= 0) return;
  set_cookie({"fresh",
              seal_form(runtime.keys, kRecentAuthPurpose, {{"session", signed_in.session.id()}},
                        recent_auth_ttl),
              recent_auth_ttl});
}

void RequestContext::set_device_cookie(std::string_view user, const PasswordFingerprint& password,
                                       std::string_view entered_name) {
  std::string value =
      runtime.throttle.add_password_entry(get_cookie(kDeviceCookie), user, password.value);
  if (!entered_name.empty())
    value = runtime.throttle.add_password_entry(value, entered_name, password.value);
  set_cookie({kDeviceCookie, value, kMaxCookieTtl});
}

void RequestContext::set_retry_after(std::chrono::seconds retry_after,
                                     std::chrono::milliseconds elapsed) {
  delay_response(kThrottledDelay - elapsed);
  headers_.emplace_back("Retry-After", std::to_string(retry_after.count()));
}

Response RequestContext::reject_request(int status, std::string_view reason, std::string_view cause,
                                        Fields fields) const {
  if (accepts_json()) return reject_with_json(status, reason, cause);
  log_rejection(status, reason, cause);
  return make_message_page(renderer, status, reason, std::move(fields));
}

Response RequestContext::reject_with_json(int status, std::string_view reason,
                                          std::string_view cause) const {
  log_rejection(status, reason, cause);
  return make_json_response(
      status, {{"error", std::string(reason)}, {"message", renderer.get_message(reason)}});
}

Response RequestContext::reject_request(const Unavailable& outage) const {
  return reject_request(503, "unavailable", outage.reason);
}

void RequestContext::log_rejection(int status, std::string_view reason,
                                   std::string_view cause) const {
  sessiongate::log_rejected_request(
      request, status,
      cause.empty() ? std::string(reason) : fmt::format("{} cause={:?}", reason, cause));
}

Response RequestContext::render_form_error(const std::string& page, const PageError& page_error,
                                           Fields fields, const Lists& lists) const {
  if (accepts_json()) return reject_request(page_error.status, page_error.reason, page_error.cause);
  log_rejection(page_error.status, page_error.reason, page_error.cause);
  fields["error"] = renderer.get_message(page_error.reason);
  return make_html_response(page_error.status, renderer.render(page, fields, lists));
}

Response RequestContext::complete_login(
    const std::variant<SignInResult, Refused, Unavailable>& outcome, const std::string& target,
    std::optional<std::chrono::seconds> recent_auth_ttl) {
  if (const auto* outage = std::get_if<Unavailable>(&outcome)) return reject_request(*outage);
  if (const auto* refused = std::get_if<Refused>(&outcome)) {
    return reject_request(403, "unusable_identity", refused->reason);
  }
  const auto& signed_in = std::get<SignInResult>(outcome);
  const std::string user(signed_in.session.user());
  set_session(signed_in, recent_auth_ttl.value_or(runtime.config.login.recent_auth_ttl));
  return accepts_json() ? make_json_response(200, {{"user", user}, {"next", target}})
                        : make_redirect_response(303, target);
}

std::string RequestContext::serialize_response(Response response) const {
  response.headers.insert(response.headers.end(), headers_.begin(), headers_.end());
  return to_cgi(response);
}

}  // namespace sessiongate
