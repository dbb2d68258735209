#include "apache/relay.h"

namespace sessiongate::apache {

void copy_response_head(request_rec* r, const GateResponse& response) {
  r->status = response.status;
  r->status_line = nullptr;
  for (const auto& [name, value] : response.headers) {
    if (name == "Content-Type") {
      ap_set_content_type(r, copy_to_pool(r->pool, value));
    } else {
      apr_table_add(r->headers_out, name.c_str(), value.c_str());
    }
  }
  ap_set_content_length(r, static_cast<apr_off_t>(response.body.size()));
}

void forward_response(request_rec* r, const GateResponse& response) {
  copy_response_head(r, response);
  ap_rwrite(response.body.data(), static_cast<int>(response.body.size()), r);
}

}  // namespace sessiongate::apache
