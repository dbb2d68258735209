#include "lib/http/message.h"

#include <array>

#include "lib/base/text.h"
#include "lib/http/url.h"

namespace sessiongate {
namespace {

// Apache forwards the status line verbatim, so each status needs its reason phrase.
std::string_view get_reason_phrase(int status) {
  constexpr auto kPhrases = std::to_array<std::pair<int, std::string_view>>({
      {200, "OK"},
      {301, "Moved Permanently"},
      {302, "Found"},
      {303, "See Other"},
      {400, "Bad Request"},
      {401, "Unauthorized"},
      {403, "Forbidden"},
      {404, "Not Found"},
      {405, "Method Not Allowed"},
      {409, "Conflict"},
      {413, "Content Too Large"},
      {415, "Unsupported Media Type"},
      {429, "Too Many Requests"},
      {503, "Service Unavailable"},
  });
  for (const auto& [code, phrase] : kPhrases) {
    if (code == status) return phrase;
  }
  return status < 400 ? "OK" : "Error";
}

bool has_substring(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace

std::string to_cgi(const Response& response) {
  std::string text = "Status: " + std::to_string(response.status) + ' ';
  text.append(get_reason_phrase(response.status)).append("\r\n");
  for (const auto& [name, value] : response.headers) {
    text.append(name).append(": ").append(value).append("\r\n");
  }
  return text.append("\r\n").append(response.body);
}

std::string_view find_header_value(const Response& response, std::string_view name) {
  for (const auto& header : response.headers) {
    if (header.first == name) return header.second;
  }
  return {};
}

bool is_navigation(const Request& request) {
  return has_substring(to_lower_case(request.accept), "text/html");
}

bool is_get_or_head(const Request& request) {
  return request.method == "GET" || request.method == "HEAD";
}

bool is_preflight(const Request& request) {
  return request.method == "OPTIONS" && !request.origin.empty() &&
         !request.access_control_request_method.empty();
}

bool is_from_browser(const Request& request) {
  // Thunderbird's CalDAV and CardDAV clients use a browser engine, but need the Basic challenge.
  if (has_substring(request.user_agent, "Thunderbird/")) return false;
  // Browsers send Sec-Fetch-Site over TLS only.
  return request.user_agent.starts_with("Mozilla/") || !request.sec_fetch_site.empty() ||
         !request.origin.empty() || !request.referer.empty() || is_navigation(request);
}

Initiator get_initiator(const Request& request) {
  if (request.sec_fetch_site == "same-origin") return Initiator::kSameOrigin;
  if (!request.sec_fetch_site.empty() && request.sec_fetch_site != "none") {
    return Initiator::kCrossOrigin;
  }
  const std::string_view source_url = request.origin.empty() ? request.referer : request.origin;
  if (source_url.empty()) return Initiator::kUnknown;
  const std::optional<Url> url = Url::parse(source_url);
  // A page loaded without TLS may have been modified in transit.
  const bool same_origin = url && url->matches_host(request.host) &&
                           (url->scheme == "https" || request.scheme != "https");
  return same_origin ? Initiator::kSameOrigin : Initiator::kCrossOrigin;
}

Authorization parse_authorization(std::string_view header) {
  header = trim(header);
  if (header.empty()) return {};
  const std::string scheme = to_lower_case(header.substr(0, header.find_first_of(" \t")));
  const std::string_view value = trim(header.substr(scheme.size()));
  if (scheme == "bearer") return {.scheme = Authorization::kBearer, .secret = std::string(value)};
  if (!scheme.starts_with("basic")) return {};
  const std::optional<std::string> pair = from_base64(value, Base64::kPadded);
  if (scheme != "basic" || !pair) return {.scheme = Authorization::kBasic};
  std::string_view secret = *pair;
  const std::string user(take_until(secret, ':'));
  return {.scheme = Authorization::kBasic, .user = user, .secret = std::string(secret)};
}

}  // namespace sessiongate
