#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "lib/session/environment.h"
#include "lib/session/session_store.h"
#include "tests/support/cluster.h"
#include "tests/support/files.h"

namespace sessiongate::test {

// The system clock plus an offset. sleep() advances the offset instead of blocking.
class OffsetClock final : public Clock {
 public:
  WallTime get_wall_time() override {
    return Clock::get_system_clock().get_wall_time() + offset_.load();
  }
  Uptime get_uptime() override { return Clock::get_system_clock().get_uptime() + offset_.load(); }
  void sleep(Duration duration) override;

 private:
  std::atomic<Duration> offset_ = Duration::zero();
};

// Real memcached nodes and a key file, which any number of stores can open.
class StoreFixture {
 public:
  explicit StoreFixture(std::size_t node_count = 3);

  // Opens an independent store, as another process would, with the current `options`.
  [[nodiscard]] std::unique_ptr<SessionStore> open_store(
      SessionStore::MaintenanceMode maintenance = SessionStore::MaintenanceMode::kInline);

  // The memcached key of a session, or of a user's index.
  [[nodiscard]] std::string get_session_key(const Session& session) const;
  [[nodiscard]] std::string get_index_key(const std::string& user) const;

  // A statistic of memcached, summed over the nodes.
  [[nodiscard]] std::uint64_t sum_statistic(std::string_view statistic);

  Cluster nodes;
  TempDir temp_directory;
  OffsetClock clock;
  // The near cache is disabled, so that every lookup reads the store. The timeout allows for a
  // loaded machine.
  Options options;
};

struct Login {
  Session session;
  std::string cookie;  // A Cookie header.
};

// Creates a session. Throws on failure.
Login log_in(SessionStore& store, const Identity& identity, const LoginDetails& details = {});
inline Login log_in(SessionStore& store, const char* user) { return log_in(store, Identity{user}); }

// The user's name, "no session" or "unavailable".
[[nodiscard]] std::string describe_lookup(const SessionLookupResult& checked);
[[nodiscard]] std::string lookup_cookie(SessionStore& store, const std::string& cookie,
                                        Activity activity = Activity::kRefresh);

// The ids of a user's sessions, oldest first.
[[nodiscard]] std::vector<std::string> list_session_ids(SessionStore& store,
                                                        const std::string& user);

[[nodiscard]] bool has_key(const Memcached& node, const std::string& key);

}  // namespace sessiongate::test
