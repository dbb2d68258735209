#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "lib/http/cookie.h"
#include "lib/http/url.h"
#include "module/authn/login_flow.h"
#include "module/portal/templates/responses.h"
#include "module/runtime/runtime.h"
#include "module/server/fastcgi/server_request.h"

namespace sessiongate {

// Why a request was rejected. `reason` is a key of wording.toml; `cause` is only logged.
struct PageError {
  int status;
  std::string_view reason;
  std::string cause = {};
};

inline constexpr std::string_view kDeviceCookie = "device";

// Thrown by a handler that has changed nothing yet and must wait for other requests. After
// `backoff`, the router requeues the request, so that other requests can use the thread.
struct RetryRequest {
  std::chrono::milliseconds backoff;
};

// State of one request for a page under /_gate/, and the pending headers and delay of its response.
class RequestContext {
 public:
  RequestContext(Runtime& current_runtime, const ServerRequest& fastcgi_request,
                 const Request& http_request);

  Runtime& runtime;
  const ServerRequest& server_request;
  const Request request;
  const TemplateRenderer& renderer = *runtime.config.renderer;

  // Reads the POST body, or else the query string. Read passwords only through get_form().
  [[nodiscard]] std::string_view get_field(std::string_view name) const;
  [[nodiscard]] const Form& get_form() const { return form_; }

  // Returns the `next` field if it is a safe redirect target, and the default page otherwise.
  [[nodiscard]] std::string get_redirect_target() const;
  // Overrides the `next` field.
  void set_redirect_target(std::string_view target) { redirect_target_ = target; }

  // Looks up the request's session without refreshing its idle expiry.
  [[nodiscard]] Lookup lookup_session() const;

  // Returns how much longer `session` counts as recently authenticated. The session's age does not
  // determine this: a CLI command, a step-up or an old session at a provider can each create a
  // session.
  [[nodiscard]] std::chrono::seconds get_recent_auth_ttl(const Session& session) const;

  [[nodiscard]] bool accepts_json() const;

  [[nodiscard]] std::string_view get_cookie(std::string_view suffix) const;

  // Returns a random value that binds the steps of a login to this browser. Sets the cookie only if
  // the browser has none, so that tabs share one value.
  [[nodiscard]] std::string ensure_binding_cookie(std::string_view suffix);

  // These apply to whichever response the handler returns.
  void set_cookie(const SetCookie& attributes);
  void add_cookie_header(std::string line) { headers_.emplace_back("Set-Cookie", std::move(line)); }
  void set_session(const SignInResult& signed_in, std::chrono::seconds recent_auth_ttl);
  // Sets the device cookie for `user` and `password`, and for `entered_name`, which may be an
  // alias.
  void set_device_cookie(std::string_view user, const PasswordFingerprint& password,
                         std::string_view entered_name = {});
  // Sets Retry-After, and delays the response by a fixed time of which `elapsed` has passed.
  void set_retry_after(std::chrono::seconds retry_after, std::chrono::milliseconds elapsed = {});
  void delay_response(std::chrono::milliseconds min_delay) { delay_ = std::max(delay_, min_delay); }

  // Logs the rejection, and returns an error response with the text of the wording key `reason`.
  [[nodiscard]] Response reject_request(int status, std::string_view reason,
                                        std::string_view cause = {}, Fields fields = {}) const;
  [[nodiscard]] Response reject_request(const Unavailable& outage) const;
  // Like reject_request(), but responds in JSON regardless of the Accept header.
  [[nodiscard]] Response reject_with_json(int status, std::string_view reason,
                                          std::string_view cause = {}) const;
  void log_rejection(int status, std::string_view reason, std::string_view cause = {}) const;

  // Logs `page_error`, and renders the form `page` again with the error message above it.
  [[nodiscard]] Response render_form_error(const std::string& page, const PageError& page_error,
                                           Fields fields, const Lists& lists = {}) const;

  // Sets the cookie of the new session and redirects to `target`, or returns the error in
  // `outcome`. `recent_auth_ttl` defaults to login.fresh_for.
  [[nodiscard]] Response complete_login(
      const std::variant<SignInResult, Refused, Unavailable>& outcome, const std::string& target,
      std::optional<std::chrono::seconds> recent_auth_ttl = {});

  // The response in CGI format, and the delay before it may be sent.
  [[nodiscard]] std::string serialize_response(Response response) const;
  [[nodiscard]] std::chrono::milliseconds get_delay() const { return delay_; }

 private:
  Form query_;
  Form form_;
  std::optional<std::string> redirect_target_;
  decltype(Response::headers) headers_;
  std::chrono::milliseconds delay_{0};
};

}  // namespace sessiongate
