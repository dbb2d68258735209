#include "apache/pages.h"

#include <string>

#include "apache/relay.h"
#include "apache/request_context.h"
#include "apache/settings.h"

namespace sessiongate::apache {
namespace {

constexpr std::size_t kMaxBodyBytes = std::size_t{32} * 1024;

int read_body(request_rec* r, std::string& body) {
  if (const int status = ap_setup_client_block(r, REQUEST_CHUNKED_DECHUNK); status != OK) {
    return status;
  }
  if (std::cmp_greater(r->remaining, kMaxBodyBytes)) return HTTP_REQUEST_ENTITY_TOO_LARGE;
  body.resize(kMaxBodyBytes + 1);
  for (std::size_t size = 0; size < body.size();) {
    const long count = ap_get_client_block(r, &body[size], body.size() - size);
    if (count < 0) return HTTP_BAD_REQUEST;
    if (count == 0) {
      body.resize(size);
      return OK;
    }
    size += static_cast<std::size_t>(count);
  }
  return HTTP_REQUEST_ENTITY_TOO_LARGE;
}

}  // namespace

int claim_page(request_rec* r) {
  if (!to_string_view(r->uri).starts_with("/_gate/") || r->proxyreq == PROXYREQ_PROXY ||
      !get_server_settings(r).serves_pages.value_or(false)) {
    return DECLINED;
  }
  get_request_state(r).is_page = true;
  r->proxyreq = PROXYREQ_NONE;
  r->filename = apr_pstrdup(r->pool, "sessiongate:page");
  r->handler = "sessiongate-page";
  return OK;
}

int skip_storage_for_page(request_rec* r) {
  return r->handler != nullptr && get_request_state(r).is_page ? OK : DECLINED;
}

int allow_anonymous_page_access(request_rec* r) {
  return get_request_state(r).is_page && get_location_settings(r).app != nullptr &&
                 ap_auth_type(r) == nullptr
             ? OK
             : DECLINED;
}

int serve_page(request_rec* r) {
  if (!get_request_state(r).is_page) return DECLINED;
  // Otherwise an app could include a gate page as a subrequest, and read content meant for the
  // user.
  if (r->main != nullptr) return HTTP_FORBIDDEN;
  std::string body;
  if (const int status = read_body(r, body); status != OK) return status;
  const auto response = RequestContext::get_or_create(r).fetch_page(body);
  if (response == nullptr) return HTTP_SERVICE_UNAVAILABLE;
  forward_response(r, *response);
  return OK;
}

}  // namespace sessiongate::apache
