#include "apache/guard.h"

#include "apache/forwarding.h"
#include "apache/identity.h"
#include "apache/relay.h"
#include "apache/request_context.h"
#include "apache/settings.h"
#include "apache/start_filter.h"

namespace sessiongate::apache {
namespace {

// Require lines under an AuthType refer to that module's users, so the gate's must not satisfy
// them.
bool has_other_auth_type(request_rec* r) { return ap_auth_type(r) != nullptr; }

int send_denial(request_rec* r, const GateResponse& denial) {
  // For an ErrorDocument, this makes Apache report the original error with its built-in page.
  if (r->status != HTTP_OK) return HTTP_FORBIDDEN;
  if (r->main != nullptr) {
    // mod_dir redirects the client if the subrequest for the index file returns a redirect.
    copy_response_head(r, denial);
    apr_table_unset(r->headers_out, "Content-Length");
    return denial.status >= HTTP_MULTIPLE_CHOICES ? denial.status : HTTP_FORBIDDEN;
  }
  r->output_filters = r->proto_output_filters;
  ap_run_insert_error_filter(r);  // For "Header always".
  forward_response(r, denial);
  return DONE;
}

bool has_same_settings(const LocationSettings& left, const LocationSettings& right) {
  const IdentityHeader* left_header = left.extra_headers;
  const IdentityHeader* right_header = right.extra_headers;
  // Compares pointers: copies of one directive share its string.
  while (left_header != nullptr && right_header != nullptr &&
         left_header->name == right_header->name) {
    left_header = left_header->next;
    right_header = right_header->next;
  }
  return left.app == right.app && left_header == right_header;
}

// Removes the SessionGateHeader headers of earlier apps in this request, which this app must not
// see.
void remove_previous_extra_headers(request_rec* r) {
  for (request_rec* request = r; request != nullptr; request = get_parent_request(request)) {
    const LocationSettings* previous = get_request_state(request).authorized_location;
    if (previous == nullptr) continue;
    for (const auto* header = previous->extra_headers; header != nullptr; header = header->next) {
      apr_table_unset(r->headers_in, header->name);
    }
  }
}

void set_user(request_rec* r, const GateResponse& response) {
  r->user = get_user(r, response);
  r->ap_auth_type = r->user == nullptr ? nullptr : apr_pstrdup(r->pool, "SessionGate");
}

}  // namespace

int authorize_location(request_rec* r) {
  const LocationSettings& location = get_location_settings(r);
  if (location.app == nullptr || get_request_state(r).is_page) return DECLINED;
  // An internal redirect inherits response headers, which must not be attributed to this app.
  if (r->prev != nullptr) drop_start_headers(r);

  const GateResponse* response = RequestContext::get_or_create(r).authorize_app(location.app);
  if (response == nullptr) return HTTP_SERVICE_UNAVAILABLE;
  if (response->status != HTTP_OK) return send_denial(r, *response);
  remove_previous_extra_headers(r);
  remove_forwarding_headers(r);
  apply_identity(r, location, *response);
  if (!has_other_auth_type(r)) set_user(r, *response);
  get_request_state(r).authorized_location = &location;
  return OK;
}

int authorize_handler(request_rec* r) {
  const LocationSettings& location = get_location_settings(r);
  if (location.app == nullptr) return DECLINED;
  const LocationSettings* previous = get_request_state(r).authorized_location;
  // Authorizing again with the same settings would undo the admin's RequestHeader directives.
  if (previous == nullptr || !has_same_settings(*previous, location)) {
    if (const int status = authorize_location(r); status != OK) return status;
  }
  set_user(r, *RequestContext::get_or_create(r).authorize_app(location.app));
  return DECLINED;
}

int authenticate_user(request_rec* r) {
  if (get_request_state(r).authorized_location == nullptr || has_other_auth_type(r))
    return DECLINED;
  if (r->user != nullptr) return OK;
  ap_log_rerror(APLOG_MARK, APLOG_ERR, 0, r,
                "the gate allowed an anonymous client, but a Require line requires a user");
  return HTTP_FORBIDDEN;
}

}  // namespace sessiongate::apache
