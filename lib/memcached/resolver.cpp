#include "lib/memcached/resolver.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <utility>

namespace sessiongate {

std::vector<ServerAddress> Resolver::query_system_resolver(const ServerAddress& server) {
  if (server.is_unix()) return {server};
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(server.host.c_str(), nullptr, &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  // Sorted, with IPv4 first, so that every process picks the same one.
  std::set<std::pair<int, std::string>> hosts;
  for (; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    if (getnameinfo(found->ai_addr, found->ai_addrlen, host.data(), host.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      hosts.emplace(found->ai_family, host.data());
    }
  }
  std::vector<ServerAddress> addresses;
  addresses.reserve(hosts.size());
  for (const auto& [family, host] : hosts) addresses.push_back({.host = host, .port = server.port});
  return addresses;
}

Resolver::Resolver(ServerAddress server, NameService resolve)
    : server_(std::move(server)),
      resolve_(std::move(resolve)),
      last_lookup_time_(Clock::get_system_clock().get_uptime()) {
  update_addresses(resolve_(server_));
}

Resolver::~Resolver() {
  for (const Resolution* resolution = resolution_; resolution != nullptr;) {
    delete std::exchange(resolution, resolution->previous);
  }
}

void Resolver::refresh_addresses(Duration min_interval) {
  const Uptime now = Clock::get_system_clock().get_uptime();
  Uptime last = last_lookup_time_;
  if (now - last < min_interval || !last_lookup_time_.compare_exchange_strong(last, now)) return;
  update_addresses(resolve_(server_));
  last_lookup_time_ = Clock::get_system_clock().get_uptime();
}

void Resolver::update_addresses(std::vector<ServerAddress> addresses) {
  const Resolution* known = resolution_;
  const auto host = &ServerAddress::host;
  if (addresses.empty()) return;
  if (known != nullptr && std::ranges::equal(known->addresses, addresses, {}, host, host)) return;
  auto resolution = std::make_unique<const Resolution>(Resolution{std::move(addresses), known});
  if (resolution_.compare_exchange_strong(known, resolution.get())) {
    current_ = resolution.release()->addresses.data();
  }
}

void Resolver::report_connect_failure(const ServerAddress* address) {
  const std::vector<ServerAddress>& all = resolution_.load()->addresses;
  const auto failed = std::ranges::find(all, address->host, &ServerAddress::host);
  const bool wraps = failed == all.end() || failed + 1 == all.end();
  current_.compare_exchange_strong(address, wraps ? all.data() : &failed[1]);
}

}  // namespace sessiongate
