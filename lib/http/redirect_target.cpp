#include "lib/http/redirect_target.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/cookie.h"

namespace sessiongate {
namespace {

constexpr std::size_t kMaxRedirectBytes = 8000;

bool is_control_character(char c) { return static_cast<unsigned char>(c) < ' '; }

// Browsers parse "//host" and "/\host" as another site, after stripping tabs and line breaks. A
// server or an app may also decode the path, resolve its dot segments, and redirect to the result.
bool is_local_path(std::string_view target) {
  std::string path = percent_decode(target.substr(0, target.find_first_of("?#")));
  if (!target.starts_with('/') || std::ranges::any_of(target, is_control_character) ||
      std::ranges::any_of(path, is_control_character)) {
    return false;
  }
  std::ranges::replace(path, '\\', '/');
  std::size_t depth = 0;
  for (std::string_view rest = std::string_view(path).substr(1); !rest.empty();) {
    const std::string_view segment = take_until(rest, '/');
    if (segment.empty() && depth == 0) return false;
    if (segment == "..") {
      depth -= depth > 0 ? 1 : 0;
    } else if (segment != ".") {
      ++depth;
    }
  }
  return true;
}

}  // namespace

std::optional<std::string> sanitize_redirect_target(
    std::string_view next, const std::function<bool(const Url&)>& is_allowed_url) {
  const std::optional<Url> url = Url::parse(next);
  const std::string_view target = url ? url->target : next;
  if ((url && !is_allowed_url(*url)) || !is_local_path(target)) return std::nullopt;
  std::string location = (url ? url->get_origin() : "") + encode_unsafe_bytes(target);
  if (location.size() > kMaxRedirectBytes) return std::nullopt;
  return location;
}

bool is_trusted_redirect_url(const Request& request, const Url& url, std::string_view domain) {
  if (url.scheme != "https" && request.scheme == "https") return false;
  return url.matches_host(request.host) || is_in_domain(strip_port(url.authority), domain);
}

}  // namespace sessiongate
