#pragma once

#include "apache/apache_api.h"
#include "apache/client/fastcgi.h"
#include "apache/settings.h"

namespace sessiongate::apache {

// Sets the identity headers, Cookie, Authorization and the SG_ variables of `r` from the gate's
// allow `response`, and removes the values that came from the client or from another app.
void apply_identity(request_rec* r, const LocationSettings& location, const GateResponse& response);

// Returns the user of `response`, allocated in the request's pool. Null for an anonymous client.
[[nodiscard]] char* get_user(request_rec* r, const GateResponse& response);

}  // namespace sessiongate::apache
