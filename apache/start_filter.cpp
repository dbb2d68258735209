#include "apache/start_filter.h"

#include "apache/relay.h"
#include "apache/request_context.h"
#include "apache/settings.h"

namespace sessiongate::apache {
namespace {

ap_filter_rec_t* start_filter = nullptr;

// Proxies and mod_php put an app's headers in one table, CGI and FastCGI in the other.
const char* get_response_header(const request_rec* r, const char* name) {
  const char* value = apr_table_get(r->headers_out, name);
  return value == nullptr ? apr_table_get(r->err_headers_out, name) : value;
}

void drop_response_header(request_rec* r, const char* name) {
  apr_table_unset(r->headers_out, name);
  apr_table_unset(r->err_headers_out, name);
}

void keep_only_cookies(request_rec* r) {
  apr_table_t* cookies = apr_table_make(r->pool, 8);
  const auto copy_header = [](void* table, const char* name, const char* value) {
    apr_table_addn(static_cast<apr_table_t*>(table), name, value);
    return 1;
  };
  apr_table_do(copy_header, cookies, r->headers_out, "Set-Cookie", nullptr);
  apr_table_do(copy_header, cookies, r->err_headers_out, "Set-Cookie", nullptr);
  r->headers_out = cookies;
  apr_table_clear(r->err_headers_out);
  r->content_type = nullptr;
  r->content_encoding = nullptr;
}

apr_status_t send_gate_response(ap_filter_t* filter, apr_bucket_brigade* brigade) {
  request_rec* r = filter->r;
  const auto gate_response = RequestContext::get_or_create(r).start_session(
      get_location_settings(r).app, static_cast<const char*>(filter->ctx));
  const GateResponse unavailable{.status = HTTP_SERVICE_UNAVAILABLE,
                                 .headers = {{"Content-Type", "text/plain"}},
                                 .body = "The login service is unavailable.\n"};
  const GateResponse& response = gate_response == nullptr ? unavailable : *gate_response;
  keep_only_cookies(r);
  copy_response_head(r, response);
  apr_brigade_cleanup(brigade);
  apr_brigade_write(brigade, nullptr, nullptr, response.body.data(), response.body.size());
  APR_BRIGADE_INSERT_TAIL(brigade, apr_bucket_eos_create(brigade->bucket_alloc));
  ap_remove_output_filter(filter);
  return ap_pass_brigade(filter->next, brigade);
}

apr_status_t filter_response(ap_filter_t* filter, apr_bucket_brigade* brigade) noexcept {
  if (filter->ctx == nullptr) {
    const char* start_header = drop_start_headers(filter->r);
    if (start_header == nullptr || get_location_settings(filter->r).app == nullptr) {
      ap_remove_output_filter(filter);
      return ap_pass_brigade(filter->next, brigade);
    }
    filter->ctx = apr_pstrdup(filter->r->pool, start_header);
  }
  // The app's response is read to its end, so that a script is not aborted midway.
  while (!APR_BRIGADE_EMPTY(brigade)) {
    apr_bucket* bucket = APR_BRIGADE_FIRST(brigade);
    if (APR_BUCKET_IS_EOS(bucket)) return send_gate_response(filter, brigade);
    const char* data = nullptr;
    apr_size_t size = 0;
    const apr_status_t status = apr_bucket_read(bucket, &data, &size, APR_BLOCK_READ);
    if (status != APR_SUCCESS) return status;
    apr_bucket_delete(bucket);
  }
  return APR_SUCCESS;
}

}  // namespace

void register_start_filter() {
  // Before any filter that could send the headers, or add client-supplied values to them.
  start_filter =
      ap_register_output_filter("SESSIONGATE_START", filter_response, nullptr, AP_FTYPE_RESOURCE);
}

void insert_start_filter(request_rec* r) {
  // In unprotected locations too: SG-Start contains a secret.
  if (r->main == nullptr) ap_add_output_filter_handle(start_filter, nullptr, r, r->connection);
}

const char* drop_start_headers(request_rec* r) {
  const char* start_header = get_response_header(r, "SG-Start");
  if (start_header != nullptr) drop_response_header(r, "SG-Start");
  if (to_string_view(get_response_header(r, "X-Accel-Redirect")) != "/_gate/start") return nullptr;
  drop_response_header(r, "X-Accel-Redirect");
  return start_header == nullptr ? "" : start_header;
}

}  // namespace sessiongate::apache
