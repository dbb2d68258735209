#include "module/clients/server_url.h"

#include <uriparser/Uri.h>

#include <charconv>
#include <cstdint>
#include <memory>

#include "lib/base/text.h"
#include "lib/http/network.h"
#include "lib/http/url.h"

namespace sessiongate {
namespace {

std::string_view to_string_view(const UriTextRangeA& range) {
  return {range.first, range.afterLast};
}

}  // namespace

std::optional<ServerUrl> ServerUrl::parse(std::string_view text) {
  UriUriA uri{};
  if (uriParseSingleUriExA(&uri, text.begin(), text.end(), nullptr) != URI_SUCCESS) return {};
  const std::unique_ptr<UriUriA, decltype(&uriFreeUriMembersA)> owner(&uri, &uriFreeUriMembersA);
  if (to_string_view(uri.hostText).empty() || uri.query.first != nullptr ||
      uri.fragment.first != nullptr || (uri.pathHead != nullptr && uri.pathHead->next != nullptr)) {
    return std::nullopt;
  }
  std::uint16_t port = 0;
  const std::string_view digits = to_string_view(uri.portText);
  if (!digits.empty() && std::from_chars(digits.begin(), digits.end(), port).ec != std::errc()) {
    return std::nullopt;
  }
  std::string_view password = to_string_view(uri.userInfo);
  const std::string_view user = take_until(password, ':');
  return ServerUrl{
      .scheme = to_lower_case(to_string_view(uri.scheme)),
      .user = percent_decode(user),
      .password = percent_decode(password),
      .host = percent_decode(to_string_view(uri.hostText)),
      .port = port,
      .path = uri.pathHead == nullptr ? "" : percent_decode(to_string_view(uri.pathHead->text))};
}

bool is_loopback(std::string_view host) {
  return host == "localhost" || host == "::1" || host == "[::1]" ||
         (host.starts_with("127.") && Network::parse(host));
}

bool read_tls(const ConfigTable& section, const ServerUrl& server) {
  const bool local = server.host.starts_with('/') || is_loopback(server.host);
  return section.get_bool("tls").value_or(!local || section.has_key("ca_file"));
}

std::string read_ca_file(const ConfigTable& section) {
  return section.get_path("ca_file").value_or("/etc/ssl/certs/ca-certificates.crt");
}

}  // namespace sessiongate
