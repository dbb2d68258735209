#include "lib/http/request_normalization.h"

#include <algorithm>
#include <array>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

struct CgiVariable {
  std::string_view name;
  std::string_view Request::* field;
};

constexpr auto kVerbatimVariables = std::to_array<CgiVariable>({
    {"REQUEST_METHOD", &Request::method},
    {"REMOTE_ADDR", &Request::address},
    {"HTTP_HOST", &Request::host},
    {"HTTP_COOKIE", &Request::cookie},
    {"HTTP_AUTHORIZATION", &Request::authorization},
    {"HTTP_ACCEPT", &Request::accept},
    {"HTTP_ORIGIN", &Request::origin},
    {"HTTP_REFERER", &Request::referer},
    {"HTTP_USER_AGENT", &Request::user_agent},
    {"HTTP_SEC_FETCH_SITE", &Request::sec_fetch_site},
    {"HTTP_ACCESS_CONTROL_REQUEST_METHOD", &Request::access_control_request_method},
});

// The forwarding headers are accepted from any client: "https" only makes the CSRF and redirect
// checks stricter. Each proxy in a chain may append an entry, and one with TLS is enough.
bool is_tls_indicator(std::string_view name, std::string_view value) {
  if (name == "HTTPS") return to_lower_case(value) == "on";
  if (name == "HTTP_X_FORWARDED_PROTO") return to_lower_case(value).contains("https");
  if (name != "HTTP_FORWARDED") return false;
  const std::string entries = to_lower_case(value);
  return entries.contains("proto=https") || entries.contains("proto=\"https");
}

}  // namespace

void set_cgi_variable(Request& request, std::string_view name, std::string_view value) {
  const auto* variable = std::ranges::find(kVerbatimVariables, name, &CgiVariable::name);
  if (variable != kVerbatimVariables.end()) {
    request.*variable->field = value;
  } else if (name == "REQUEST_URI") {
    request.target = get_origin_form(value);
  } else if (name == "REQUEST_SCHEME") {
    if (request.scheme != "https") request.scheme = value;
  } else if (is_tls_indicator(name, value)) {
    request.scheme = "https";
  }
}

std::string_view get_origin_form(std::string_view target) {
  if (target.starts_with('/')) return target;
  const std::size_t scheme_end = target.find_first_of(":/?");
  if (scheme_end == std::string_view::npos || target[scheme_end] != ':') return target;
  target.remove_prefix(scheme_end + 1);
  // Apache also accepts "http:/path", which has no authority.
  if (target.starts_with("//")) {
    target.remove_prefix(std::min(target.find_first_of("/?", 2), target.size()));
  }
  return target.empty() ? "/" : target;
}

}  // namespace sessiongate
