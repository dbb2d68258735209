#pragma once

#include "apache/apache_api.h"

// An app requests a session with "X-Accel-Redirect: /_gate/start" and SG-Start. This output filter
// then replaces the app's response with the gate's, keeping the app's cookies.
namespace sessiongate::apache {

void register_start_filter();
void insert_start_filter(request_rec* r);

// Removes both headers from the response. Returns SG-Start if they request a session, else null.
const char* drop_start_headers(request_rec* r);

}  // namespace sessiongate::apache
