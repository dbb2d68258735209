#include "apache/forwarding.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "apache/client/header_name.h"
#include "apache/table.h"

namespace sessiongate::apache {
namespace {

constexpr std::string_view kForwardingPrefix = "X-Forwarded";

constexpr auto kOtherForwardingHeaders = std::to_array<std::string_view>(
    {"Forwarded", "X-Real-IP", "X-Client-IP", "Client-IP", "True-Client-IP", "CF-Connecting-IP",
     "X-Original-URL", "X-Rewrite-URL", "X-Scheme", "X-Script-Name"});

bool is_forwarding_header(std::string_view name) {
  return is_same_header(name.substr(0, kForwardingPrefix.size()), kForwardingPrefix) ||
         std::ranges::any_of(kOtherForwardingHeaders, [name](std::string_view other) {
           return is_same_header(name, other);
         });
}

// The gate checks a method override only in the spelling with hyphens.
bool is_unchecked_override(const char* name) {
  return std::ranges::any_of(
      std::array{"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"},
      [name](const char* header) {
        return is_same_header(name, header) && ap_cstr_casecmp(name, header) != 0;
      });
}

}  // namespace

void remove_forwarding_headers(request_rec* r) {
  // mod_remoteip replaces useragent_addr only in a request from a trusted proxy.
  const bool from_trusted_proxy = r->useragent_addr != r->connection->client_addr;
  remove_entries_if(r->headers_in, [&](const char* name) {
    if (is_unchecked_override(name)) return true;
    return is_forwarding_header(name) &&
           !(from_trusted_proxy && ap_cstr_casecmp(name, "X-Forwarded-Proto") == 0);
  });
}

}  // namespace sessiongate::apache
