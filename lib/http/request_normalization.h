#pragma once

#include <string_view>

#include "sessiongate/http.h"

// Builds the Request that the gate and the library authorize from a web server's CGI variables.
namespace sessiongate {

// Stores `value` in the field of `request` that the CGI variable `name` stands for, and ignores
// unknown names. The target is stored in origin form. The scheme is "https" once any variable
// reports TLS, whatever the order of the calls.
void set_cgi_variable(Request& request, std::string_view name, std::string_view value);

// Returns the path and query of a request target, without the scheme and authority of the absolute
// form (RFC 9112, section 3.2.2). The path is empty for "http://host?query".
[[nodiscard]] std::string_view get_origin_form(std::string_view target);

}  // namespace sessiongate
