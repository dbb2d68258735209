#pragma once

#include "apache/apache_api.h"

// Keeps the responses to logged-in users out of shared caches, and all but subresources out of the
// browser's cache too. nginx/http/cache-control.conf and sessiongate.conf apply the same rule.
namespace sessiongate::apache {

void register_cache_filter();

// Hook for regular and error responses.
void insert_cache_filter(request_rec* r);

// Makes the filter act on the response that `r` is part of, unless its headers are already sent.
void mark_response_private(request_rec* r);

}  // namespace sessiongate::apache
