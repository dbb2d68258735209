#pragma once

#include "apache/apache_api.h"
#include "apache/client/fastcgi.h"

namespace sessiongate::apache {

// Sets the status and response headers of `r` from the gate's `response`.
void copy_response_head(request_rec* r, const GateResponse& response);

// Sends the gate's `response` to the client unchanged, bypassing ErrorDocument.
void forward_response(request_rec* r, const GateResponse& response);

}  // namespace sessiongate::apache
