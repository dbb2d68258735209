#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sessiongate/http.h"

namespace sessiongate {

// Serializes `response` as CGI or FastCGI output.
[[nodiscard]] std::string to_cgi(const Response& response);

// Returns the value of the first header called `name`, or an empty string.
[[nodiscard]] std::string_view find_header_value(const Response& response, std::string_view name);

// Whether the request accepts text/html, so that the response is displayed as a page.
[[nodiscard]] bool is_navigation(const Request& request);

[[nodiscard]] bool is_get_or_head(const Request& request);

[[nodiscard]] bool is_preflight(const Request& request);

// Whether the client may be a web browser, in which a Basic challenge opens a password dialog.
[[nodiscard]] bool is_from_browser(const Request& request);

// The origin of the page that initiated a request. Non-browser clients yield kUnknown.
enum class Initiator : std::uint8_t { kSameOrigin, kCrossOrigin, kUnknown };
[[nodiscard]] Initiator get_initiator(const Request& request);

struct Authorization {
  enum Scheme : std::uint8_t { kOther, kBasic, kBearer };

  Scheme scheme = kOther;
  std::optional<std::string> user = {};  // Basic only; std::nullopt if decoding fails.
  std::string secret = {};
};
[[nodiscard]] Authorization parse_authorization(std::string_view header);

}  // namespace sessiongate
