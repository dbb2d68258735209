#pragma once

#include <string>
#include <string_view>

#include "module/authz/authz_request.h"

// Encodes an authorization decision for each web server. docs/protocol.md has the formats.
namespace sessiongate {

[[nodiscard]] std::string encode_nginx_allow(const AllowedRequest& allowed);
[[nodiscard]] std::string encode_nginx_deny(const Response& denial);

[[nodiscard]] std::string encode_apache_allow(const AllowedRequest& allowed, Frontend frontend);

// Adds a header line, unless the value is empty.
inline void append_header_line(std::string& output, std::string_view name, std::string_view value) {
  if (!value.empty()) output.append(name).append(": ").append(value).append("\r\n");
}

}  // namespace sessiongate
