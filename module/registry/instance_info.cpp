#include "module/registry/instance_info.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "lib/base/text.h"
#include "lib/http/cookie.h"
#include "lib/memcached/address.h"

namespace sessiongate {
namespace {

constexpr auto kFields = std::to_array<std::pair<std::string_view, std::string InstanceInfo::*>>({
    {"id", &InstanceInfo::id},
    {"name", &InstanceInfo::name},
    {"keys", &InstanceInfo::keys},
    {"nodes", &InstanceInfo::nodes},
    {"namespace", &InstanceInfo::key_namespace},
    {"cookie", &InstanceInfo::cookie},
});

std::string describe_keys(const Keyring& keys) {
  std::vector<std::string> parts;
  for (const Keyring::Entry& key : keys.list_entries()) {
    parts.push_back(fmt::format("key {} {}{}", key.number, key.fingerprint,
                                key.is_sealing_key ? " (seals)" : ""));
  }
  return join(parts, ", ");
}

std::string describe_nodes(std::vector<std::string> servers) {
  for (std::string& server : servers) {
    if (const auto address = ServerAddress::parse(server)) server = address->to_string();
  }
  std::ranges::sort(servers);
  return join(servers, ", ");
}

}  // namespace

InstanceInfo InstanceInfo::describe_this_process(const Options& options, const Keyring& keys) {
  static const std::string kId = to_base64(generate_random_bytes(9));
  utsname host{};
  uname(&host);
  const std::string& domain = options.cookie.domain;
  return {.id = kId,
          .name = fmt::format("{} (pid {})", std::string_view(host.nodename), getpid()),
          .keys = describe_keys(keys),
          .nodes = describe_nodes(options.servers),
          .key_namespace = options.key_namespace,
          .cookie = fmt::format("{} for {}", get_cookie_name(options.cookie),
                                domain.empty() ? "one host" : domain)};
}

InstanceInfo InstanceInfo::decode(const Form& form) {
  InstanceInfo info;
  for (const auto& [label, field] : kFields) {
    info.*field = is_printable_utf8(form[label]) ? form[label] : "?";
  }
  return info;
}

std::string InstanceInfo::encode() const {
  std::vector<std::string> pairs;
  for (const auto& [label, field] : kFields) {
    pairs.push_back(fmt::format("{}={}", label, percent_encode(this->*field)));
  }
  return join(pairs, "&");
}

std::int64_t parse_number_field(const Form& form, std::string_view name) {
  const std::string_view digits = form[name].substr(0, 15);  // Sums of these cannot overflow.
  std::int64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

}  // namespace sessiongate
