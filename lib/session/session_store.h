#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/session/cache/cache_version.h"
#include "lib/session/protocol/results.h"
#include "sessiongate/options.h"
#include "sessiongate/session.h"

namespace sessiongate {

struct ClusterStatus;
struct Environment;
struct RepairHooks;
struct RepairReport;

// Whether a request counts as use of its session, and so extends it.
enum class Activity : std::uint8_t { kRefresh, kPassive };

struct SessionLookupRequest {
  std::string_view cookie_header;
  Activity activity = Activity::kRefresh;
};

struct SessionLookupResult {
  Lookup lookup;
  // How long a Session in `lookup` may be reused without another lookup.
  std::chrono::milliseconds ttl{0};
};

// The sessions that a new session replaces.
struct ReplacementOptions {
  std::string_view cookie_header = {};  // Every session with an authentic cookie in it.

  // A session that authenticates the new one, as in a step-up. The new session inherits its data
  // and remaining lifetime, and is covered by any concurrent revocation of it.
  const Session* predecessor = nullptr;

  // Called once the new session is stored, and therefore visible to revoke_all_for_user().
  // Returning false cancels the login.
  std::function<bool()> confirm = {};
};

// A node's state as last observed by this process.
struct NodeHealth {
  std::string name;
  std::optional<std::string> failure;  // std::nullopt while it responds.
};

// The sessions of one installation. Thread-safe, and safe in a forked child. It starts no thread.
// Unless a comment says otherwise, calls never sleep and return within Options::timeout.
class SessionStore {
 public:
  // Who renews the cache's lease, probes failed nodes and resolves their names.
  enum class MaintenanceMode : std::uint8_t {
    kInline,  // Any call, when it is due.
    kCaller,  // The caller's own threads, through renew_lease() and check_nodes().
  };

  // Loads the key file and contacts no node. Throws ConfigError.
  SessionStore(const Options& options, MaintenanceMode maintenance_mode);
  SessionStore(const Options& options, MaintenanceMode maintenance_mode, Environment environment);
  ~SessionStore();

  [[nodiscard]] const Options& get_options() const;

  // Never blocks or contacts a node. The result is NoSession if the header has no authentic cookie,
  // a Session from the near cache, or std::nullopt if the store must be read.
  [[nodiscard]] std::optional<SessionLookupResult> resolve_from_cache(
      const SessionLookupRequest& request);

  // If the header has live sessions of different users, the result is NoSession.
  [[nodiscard]] SessionLookupResult resolve_session(const SessionLookupRequest& request);

  // One result per request, in order, for one round trip per node.
  [[nodiscard]] std::vector<SessionLookupResult> resolve_session(
      std::span<const SessionLookupRequest> requests);

  [[nodiscard]] std::variant<CreatedSession, Refused, Unavailable> create_session(
      const Identity& identity, const LoginDetails& details);

  // Creates a session and only then revokes the old ones, so a failure leaves them unchanged. Each
  // of its steps, three at most, has its own timeout.
  [[nodiscard]] std::variant<CreatedSession, Refused, Unavailable> replace_session(
      const Identity& identity, const LoginDetails& details, const ReplacementOptions& replaced);

  // Revokes every session whose authentic cookie, or retry cookie, is in `cookie_header`.
  RevocationResult revoke_presented_sessions(std::string_view cookie_header);
  // Returns the Set-Cookie value to send after `revocation` to the browser with these headers. It
  // removes the session cookie. If `revocation` is unconfirmed, it sets a retry cookie instead,
  // which grants no access but lets revoke_presented_sessions() and replace_session() revoke the
  // session later.
  [[nodiscard]] std::string make_logout_cookie(std::string_view host_header,
                                               std::string_view cookie_header,
                                               const RevocationResult& revocation) const;
  RevocationResult revoke_session(const Session& session);
  // Revokes the session with the public `id`, whichever user owns it.
  RevocationResult revoke_by_id(std::string_view id);
  // Revokes all sessions of `user` except `excluded`, and invalidates the user's cache versions.
  RevocationResult revoke_all_for_user(std::string_view user, const Session* excluded = nullptr);

  // Revokes the sessions of every user in the nodes' key listings, with no overall timeout. The
  // result is also unconfirmed if a node's keys could not be listed.
  RevocationResult revoke_all_sessions();

  // Oldest first.
  [[nodiscard]] OrUnavailable<std::vector<Session>> list_user_sessions(std::string_view user);

  // The session's named values, always from the store. Neither call counts as use of the session.
  [[nodiscard]] DataReadResult read_data(const Session& session);
  // A `value` of std::nullopt erases `name`. Names take 1 to 250 bytes, and all names and values 64
  // KiB.
  [[nodiscard]] DataWriteResult write_data(const Session& session, std::string_view name,
                                           std::optional<std::string_view> value);

  // Returns the cookie value in `cookie_header` that resolved to `session`.
  [[nodiscard]] std::string_view find_cookie_value(const Session& session,
                                                   std::string_view cookie_header) const;

  // These let a caller cache its own data about a user as safely as a session. Get the version,
  // then read the data; it is valid while get_cache_ttl() is above zero. A writer calls
  // invalidate_user() after changing the data. Only invalidate_user() contacts the store.
  [[nodiscard]] CacheVersion get_cache_version(std::string_view user);
  [[nodiscard]] std::chrono::milliseconds get_cache_ttl(const CacheVersion& version);
  RevocationResult invalidate_user(std::string_view user);

  // Changes counters that all processes share, and returns their new values. Callers bound the
  // space that these take by bounding the set of names.
  [[nodiscard]] OrUnavailable<std::vector<CounterResult>> update_counters(
      std::span<const CounterChange> changes);

  // True for at most one caller, among all processes, within `period`.
  [[nodiscard]] OrUnavailable<bool> claim_once(std::string_view name, std::chrono::seconds period);

  // For MaintenanceMode::kCaller. Each returns the delay until its next call. check_nodes() can
  // block on name resolution, so the two need a thread each.
  std::chrono::milliseconds renew_lease();
  std::chrono::milliseconds check_nodes();

  // Contacts no node.
  [[nodiscard]] std::vector<NodeHealth> get_node_health();

  // The types of the calls below are in lib/replication/repair/reports.h. Each hung node adds a
  // timeout.
  [[nodiscard]] ClusterStatus fetch_cluster_status();

  // Restores every session's missing replicas. Takes a few seconds at least.
  [[nodiscard]] RepairReport repair_replicas(const RepairHooks& hooks);

  // Call it about once a second. Repairs if a node needs it and no other process is repairing. The
  // first call always repairs, since this process may have just changed its list of nodes.
  [[nodiscard]] std::optional<RepairReport> repair_if_due(const RepairHooks& hooks);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sessiongate
