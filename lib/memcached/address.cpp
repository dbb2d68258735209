#include "lib/memcached/address.h"

#include <sys/un.h>

#include <charconv>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

constexpr std::string_view kUnix = "unix:";
constexpr std::uint16_t kDefaultPort = 11211;

}  // namespace

std::optional<ServerAddress> ServerAddress::parse(std::string_view text) {
  text = trim(text);
  if (text.starts_with(kUnix) || text.starts_with('/')) {
    if (text.starts_with(kUnix)) text.remove_prefix(kUnix.size());
    const bool fits = text.size() < sizeof(sockaddr_un::sun_path);
    if (!text.starts_with('/') || !fits || !is_printable_utf8(text)) return std::nullopt;
    return ServerAddress{.host = std::string(text)};
  }

  const bool bracketed = text.starts_with('[');
  const std::size_t end = text.find(bracketed ? ']' : ':');
  if (bracketed && end == std::string_view::npos) return std::nullopt;
  ServerAddress address{
      .host = to_lower_case(bracketed ? text.substr(1, end - 1) : text.substr(0, end)),
      .port = kDefaultPort};
  text.remove_prefix(address.host.size() + (bracketed ? 2 : 0));
  if (!text.empty()) {
    address.port = 0;
    const auto parsed = std::from_chars(text.begin() + 1, text.end(), address.port);
    if (text[0] != ':' || parsed.ptr != text.end() || address.port == 0) return std::nullopt;
  }
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789.-_:%";
  if (address.host.empty() || address.host.find_first_not_of(kAllowed) != std::string::npos) {
    return std::nullopt;
  }
  return address;
}

std::string ServerAddress::to_string() const {
  if (is_unix()) return std::string(kUnix) + host;
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

}  // namespace sessiongate
