#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/redirect_target.h"
#include "tests/fuzz/target.h"

namespace sessiongate::fuzz {
namespace {

constexpr Request kRequest = {.scheme = "https", .host = "app.test:8443"};

std::optional<std::string> get_redirect_target(std::string_view next) {
  return sanitize_redirect_target(
      next, [](const Url& url) { return is_trusted_redirect_url(kRequest, url, "corp.test"); });
}

std::string normalize_like_browser(std::string address) {
  std::erase_if(address, [](char c) { return c == '\t' || c == '\r' || c == '\n'; });
  std::ranges::replace(address, '\\', '/');
  return address;
}

// Returns the path that a server would redirect to after decoding and resolving dot segments.
std::string resolve_path(std::string_view target) {
  const std::string path =
      normalize_like_browser(percent_decode(target.substr(0, target.find_first_of("?#"))));
  std::vector<std::string> segments;
  for (std::string_view rest = std::string_view(path).substr(1); !rest.empty();) {
    const std::string_view segment = take_until(rest, '/');
    if (segment != "." && segment != "..") segments.emplace_back(segment);
    if (segment == ".." && !segments.empty()) segments.pop_back();
  }
  return '/' + join(segments, "/");
}

// Follows the URL Standard, and is deliberately independent of Url::parse.
bool is_trusted_authority(std::string_view authority) {
  authority.remove_prefix(authority.rfind('@') + 1);
  const std::string host = to_lower_case(percent_decode(authority.substr(0, authority.find(':'))));
  return authority == kRequest.host || host == "corp.test" || host.ends_with(".corp.test");
}

void check_destination(const std::string& address) {
  std::string target = normalize_like_browser(address);
  if (!target.starts_with('/')) {
    constexpr std::string_view kSecure = "https://";
    require(target.starts_with(kSecure), "TLS is never dropped");
    const std::size_t start = target.find_first_not_of('/', kSecure.size());
    const std::size_t end = target.find_first_of("/?#", start);
    require(end != std::string::npos && is_trusted_authority(target.substr(start, end - start)),
            "a URL never leads to another site");
    target.erase(0, end);
  }
  require(target.starts_with('/') && !target.starts_with("//") &&
              !resolve_path(target).starts_with("//"),
          "a path never leads to another site");
}

void check_input(std::string_view input) {
  if (input.size() < 2000) {
    const std::string search = "/search?q=" + percent_encode(input);
    require(get_redirect_target(search) == search,
            "an ordinary page is returned to, whatever its query");
  }
  const std::optional<std::string> address = get_redirect_target(input);
  if (!address) return;
  require(std::ranges::all_of(*address, [](char c) { return c > ' ' && c <= '~'; }),
          "an address is fit for a Location header");
  require(get_redirect_target(*address) == address,
          "an address survives another pass through the login");
  check_destination(*address);
}

std::vector<std::string> make_seeds() {
  return {"/wiki/Zoë's page?a=1&b=//x#top",
          "/a/b/../.././%2e%2E/c%2F%5Cother.test",
          "/./\\other.test",
          "/%09/other.test",
          "//other.test/",
          "HTTPS://App.test:8443/a//b",
          "https://wiki.corp.test:443?q",
          "https://corp.test:1@other.test/",
          "https://other.test\\.corp.test/",
          "https://othercorp.test#.corp.test",
          "http://corp.test/",
          "https://[::1]:8443/"};
}

}  // namespace

const Target kReturnAddresses = {"return_addresses", check_input, make_seeds};

}  // namespace sessiongate::fuzz
