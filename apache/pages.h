#pragma once

#include "apache/apache_api.h"

// The hooks that forward every request under /_gate/ to the gate, overriding other URL mappings.
namespace sessiongate::apache {

int claim_page(request_rec* r);

// Skips <Directory> sections and .htaccess files for a gate page, which is not a file.
int skip_storage_for_page(request_rec* r);

// Runs when Require lines have not denied the request but need a user. In a protected location the
// login page would otherwise require a login.
int allow_anonymous_page_access(request_rec* r);

int serve_page(request_rec* r);

}  // namespace sessiongate::apache
