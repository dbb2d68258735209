#pragma once

#include <string>
#include <string_view>

#include "sessiongate/export.h"
#include "sessiongate/http.h"

// HTTP helpers for use with a Store or a Guard. All are thread-safe.
namespace sessiongate {

// Parses a CGI or FastCGI `environment`: a null-terminated array of "NAME=value" strings. The
// result points into those strings.
[[nodiscard]] SESSIONGATE_EXPORT Request request_from_cgi(const char* const* environment);

// For other servers: call it with each header that the client sent. Keeps a view of `value` if the
// header is one of Request's. The method, target, scheme and address are the caller's to set.
// Set them first: a forwarding header that reports TLS changes the scheme to "https".
// Of several Cookie headers, it keeps the last that holds a session cookie.
SESSIONGATE_EXPORT void set_header(Request& request, std::string_view name, std::string_view value);

// Serializes `response` as CGI or FastCGI output. If a header contains a line break, which would
// allow header injection, the result is an empty 500 response.
[[nodiscard]] SESSIONGATE_EXPORT std::string cgi_text(const Response& response);

// CSRF check: whether the browser reports that another site's page sent the request. Reject such a
// request if it would change state. A sibling subdomain is cross-site; a non-browser client, which
// reports no origin, is not.
[[nodiscard]] SESSIONGATE_EXPORT bool is_cross_site(const Request& request);

// Prevents open redirects. Returns `next` if every browser resolves it to the request's host, and
// `fallback` otherwise. The result is encoded for a Location header.
[[nodiscard]] SESSIONGATE_EXPORT std::string safe_return_address(const Request& request,
                                                                 std::string_view next,
                                                                 std::string_view fallback = "/");

// Returns the first decoded value of the field `name`, in the request's query or in the `body` of a
// posted form. Empty if there is none.
[[nodiscard]] SESSIONGATE_EXPORT std::string query_field(const Request& request,
                                                         std::string_view name);
[[nodiscard]] SESSIONGATE_EXPORT std::string form_field(std::string_view body,
                                                        std::string_view name);

}  // namespace sessiongate
