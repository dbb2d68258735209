#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lib/http/url.h"
#include "sessiongate/http.h"

namespace sessiongate {

// Prevents open redirects. Returns `next` encoded for a Location header if every browser parses it
// as a same-site path or as a URL that `is_allowed_url` accepts, and std::nullopt otherwise.
[[nodiscard]] std::optional<std::string> sanitize_redirect_target(
    std::string_view next, const std::function<bool(const Url&)>& is_allowed_url);

// Whether `url` is on the request's host or in `domain` (may be empty), with no TLS downgrade.
[[nodiscard]] bool is_trusted_redirect_url(const Request& request, const Url& url,
                                           std::string_view domain);

}  // namespace sessiongate
