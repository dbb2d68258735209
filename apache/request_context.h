#pragma once

#include <forward_list>
#include <memory>
#include <string_view>

#include "apache/apache_api.h"
#include "apache/client/authz_parameters.h"
#include "apache/client/fastcgi.h"

namespace sessiongate::apache {

class RequestContext;
struct LocationSettings;

// The module's state for one request_rec.
struct RequestState {
  RequestContext* context = nullptr;  // Set only on the initial request.
  bool is_page = false;
  const LocationSettings* authorized_location = nullptr;
};

[[nodiscard]] RequestState& get_request_state(request_rec* r);

// Returns the request that `r` is a redirect or a subrequest of. Null for the initial request.
[[nodiscard]] inline request_rec* get_parent_request(const request_rec* r) {
  return r->prev == nullptr ? r->main : r->prev;
}

// One client request, with all its subrequests and internal redirects. It sends the gate the
// client's original headers, even after the session cookie has been stripped for an app.
class RequestContext {
 public:
  [[nodiscard]] static RequestContext& get_or_create(request_rec* r);
  explicit RequestContext(request_rec* client_request);

  // Calls the gate once per `app`. Logs the cause and returns null if the gate did not respond.
  [[nodiscard]] const GateResponse* authorize_app(const char* app);

  // Both return null in the same case.
  [[nodiscard]] std::shared_ptr<const GateResponse> fetch_page(std::string_view body) const;
  [[nodiscard]] std::shared_ptr<const GateResponse> start_session(
      const char* app, std::string_view start_header) const;

 private:
  struct AppDecision {
    std::string_view app;
    std::shared_ptr<const GateResponse> response;
  };

  request_rec* client_request_;
  AuthzParameters params_;
  std::forward_list<AppDecision> decisions_;
};

}  // namespace sessiongate::apache
