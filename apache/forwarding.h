#pragma once

#include "apache/apache_api.h"

namespace sessiongate::apache {

// Removes from `r` the headers in which a proxy describes the original request, such as
// X-Forwarded-For, in every spelling. Keeps X-Forwarded-Proto if mod_remoteip trusts the peer.
// mod_headers and mod_proxy run later, and add the server's own values.
void remove_forwarding_headers(request_rec* r);

}  // namespace sessiongate::apache
