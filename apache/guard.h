#pragma once

#include "apache/apache_api.h"

// The hooks that block a request until the gate has allowed it.
namespace sessiongate::apache {

// Runs as soon as the location is known, outside Apache's own access control, so that no Require or
// Satisfy line can skip it and it can grant nothing that they deny.
int authorize_location(request_rec* r);

// Runs before any handler. mod_dir and mod_negotiation may have moved the request to another
// location since the first check.
int authorize_handler(request_rec* r);

// The check_authn hook, for Require lines that need a user.
int authenticate_user(request_rec* r);

}  // namespace sessiongate::apache
