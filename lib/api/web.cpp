#include "sessiongate/web.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/cookie.h"
#include "lib/http/message.h"
#include "lib/http/redirect_target.h"
#include "lib/http/request_normalization.h"
#include "lib/http/url.h"

namespace sessiongate {
namespace {

// Debian's fastcgi_params strips the port from HTTP_HOST, so every request to a non-default port
// would appear cross-origin. Returns the authority of Origin or Referer if it equals `request.host`
// plus `server_port`, and `request.host` otherwise.
std::string_view restore_host_port(const Request& request, std::string_view server_port) {
  std::string_view source_url = request.origin.empty() ? request.referer : request.origin;
  take_until(source_url, '/');
  take_until(source_url, '/');
  const std::string_view authority = take_until(source_url, '/');
  std::string_view port = authority;
  if (!port.starts_with(request.host)) return request.host;
  port.remove_prefix(request.host.size());
  return port.starts_with(':') && port.substr(1) == server_port ? authority : request.host;
}

bool has_session_cookie(std::string_view header) {
  while (const std::optional<Cookie> cookie = consume_cookie(header)) {
    if (cookie->name.ends_with(get_cookie_name({.secure = false, .domain = {}}))) return true;
  }
  return false;
}

// HTTP/2 lets a client send each cookie as a header of its own, and not every server joins them.
void apply_cgi_variable(Request& request, std::string_view name, std::string_view value) {
  if (name == "HTTP_COOKIE" && has_session_cookie(request.cookie) && !has_session_cookie(value)) {
    return;
  }
  set_cgi_variable(request, name, value);
}

}  // namespace

Request request_from_cgi(const char* const* environment) {
  Request request;
  std::string_view server_name;
  std::string_view server_port;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    std::string_view value = *environment;
    const std::string_view name = take_until(value, '=');
    apply_cgi_variable(request, name, value);
    if (name == "SERVER_NAME") server_name = value;
    if (name == "SERVER_PORT") server_port = value;
  }
  // An HTTP/3 request has no Host header.
  if (request.host.empty()) request.host = server_name;
  request.host = restore_host_port(request, server_port);
  return request;
}

void set_header(Request& request, std::string_view name, std::string_view value) {
  // As a CGI variable, "Sec_Fetch_Site" would spoof Sec-Fetch-Site, which only a browser can set.
  if (name.find('_') != std::string_view::npos) return;
  std::string variable = "HTTP_";
  for (const char c : name) {
    const bool lower = c >= 'a' && c <= 'z';
    variable += c == '-' ? '_' : static_cast<char>(lower ? c - 'a' + 'A' : c);
  }
  apply_cgi_variable(request, variable, value);
}

std::string cgi_text(const Response& response) {
  const bool has_line_break = std::ranges::any_of(response.headers, [](const auto& header) {
    return header.first.find_first_of("\r\n") != std::string::npos ||
           header.second.find_first_of("\r\n") != std::string::npos;
  });
  return has_line_break ? to_cgi({.status = 500}) : to_cgi(response);
}

bool is_cross_site(const Request& request) {
  return get_initiator(request) == Initiator::kCrossOrigin;
}

std::string safe_return_address(const Request& request, std::string_view next,
                                std::string_view fallback) {
  return sanitize_redirect_target(
             next, [&](const Url& url) { return is_trusted_redirect_url(request, url, ""); })
      .value_or(encode_unsafe_bytes(fallback));
}

std::string query_field(const Request& request, std::string_view name) {
  std::string_view query = request.target;
  take_until(query, '?');
  return form_field(query, name);
}

std::string form_field(std::string_view body, std::string_view name) {
  return std::string(Form(body)[name]);
}

}  // namespace sessiongate
