#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// The client side of FastCGI, which libfcgi does not implement. These functions are pure.
namespace sessiongate::apache {

struct Parameter {
  std::string_view name;
  std::string_view value;
};

// Both omit empty parameters. An authorization request sets FCGI_KEEP_CONN.
[[nodiscard]] std::string encode_authz_request(std::span<const Parameter> parameters);
[[nodiscard]] std::string encode_page_request(std::span<const Parameter> parameters,
                                              std::string_view body);

struct Header {
  std::string name;   // An HTTP token.
  std::string value;  // Without NUL, CR or LF.
};

struct GateResponse {
  int status = 0;  // From 200 to 599.
  std::vector<Header> headers;
  std::string body;

  // Returns the value of the first header called `name` (case-sensitive), or an empty string.
  [[nodiscard]] std::string_view get_header(std::string_view name) const;
};

struct Incomplete {};
struct Malformed {
  const char* reason;
};
using ParseResult = std::variant<GateResponse, Incomplete, Malformed>;

inline constexpr std::size_t kMaxResponseBytes = std::size_t{1} << 20;

// `bytes` is all data received since the request was sent. The result is a GateResponse only if it
// ends with FCGI_END_REQUEST and has exactly one Status header.
[[nodiscard]] ParseResult parse_response(std::string_view bytes);

}  // namespace sessiongate::apache
