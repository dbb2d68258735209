#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/memcached/address.h"

namespace sessiongate {

// Caches the numeric address of one server, so that connecting never blocks on DNS. Thread-safe and
// lock-free, and therefore fork-safe.
class Resolver {
 public:
  // Returns a server's numeric addresses; empty on failure.
  using NameService = std::function<std::vector<ServerAddress>(const ServerAddress&)>;
  static std::vector<ServerAddress> query_system_resolver(const ServerAddress& server);

  // Resolves `server`. A failure is not an error: refresh_addresses() may succeed later.
  explicit Resolver(ServerAddress server, NameService resolve = query_system_resolver);
  ~Resolver();

  // Does nothing within `min_interval` of the last lookup. A failure keeps the cached addresses.
  void refresh_addresses(Duration min_interval);

  // Null until the name has resolved. The pointer is valid as long as the Resolver, and changes
  // only when the address does.
  [[nodiscard]] const ServerAddress* get_current_address() const { return current_; }

  // Advances to the name's next address, as when "localhost" listens on one address family only.
  void report_connect_failure(const ServerAddress* address);

 private:
  struct Resolution {
    std::vector<ServerAddress> addresses;
    const Resolution* previous = nullptr;  // Kept, since connections may still point into it.
  };

  void update_addresses(std::vector<ServerAddress> addresses);

  ServerAddress server_;
  NameService resolve_;
  std::atomic<Uptime> last_lookup_time_;
  std::atomic<const Resolution*> resolution_ = nullptr;
  std::atomic<const ServerAddress*> current_ = nullptr;
};

}  // namespace sessiongate
