#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sessiongate/export.h"
#include "sessiongate/http.h"
#include "sessiongate/options.h"
#include "sessiongate/session.h"

namespace sessiongate {

// The sessions are revoked: no check that starts from now on accepts them, in any process.
struct Ended {
  std::size_t sessions = 0;  // The number that were active.
};

// Too few nodes acknowledged the revocation, so a session may stay valid. Tell the user, or retry.
struct Unconfirmed {
  std::string reason;
};

struct LoggedIn {
  Session session;
  std::string set_cookie;  // Send it as a Set-Cookie header. It is a secret.
  // Set if the revocation of the browser's previous session is unconfirmed.
  std::optional<Unconfirmed> earlier_session = {};
};

struct LoggedOut {
  std::string set_cookie;  // Send it as a Set-Cookie header. It removes the cookie.
};

// A copy of the cookie may still be valid. Tell the user to retry.
struct LogoutUnconfirmed {
  // Replaces the cookie with one that grants no access, but with which log_out() can be retried.
  std::string set_cookie;
  std::string reason;
};

using SessionValues = std::map<std::string, std::string>;

// A change to a session's data is stored, and every later read sees it.
struct Saved {};

// The session has no value of that name.
struct NoValue {};

// The sessions of one installation, shared with its gates and its other handlers.
//
// Open one per process and keep it: it owns the connections and the cache, which its copies share.
// It is thread-safe, and usable in both parent and child after fork(). It starts no thread,
// installs no signal handler and prints nothing.
//
// Only opening throws anything other than std::bad_alloc. Every other call returns within
// Options::timeout, however many nodes are down, unless its comment states an additional delay.
// Only the system's DNS resolver can block a call for longer: the host name of a failing node is
// resolved again, by one call at a time and for at most 2% of the time.
class SESSIONGATE_EXPORT Store {
 public:
  // Reads key_file, [store], [session] and [cookie] from the gate's config file. Both ways of
  // opening load the key file, contact no node, and throw ConfigError.
  [[nodiscard]] static Store open(const std::string& config_file);
  explicit Store(const Options& options);

  // There is no moved-from state: a Store is always usable.
  Store(const Store&) = default;
  Store& operator=(const Store&) = default;

  // Looks up the session in `cookie_header`, a complete Cookie header, and extends its idle expiry.
  // This authenticates the user; for authorization, see Guard.
  [[nodiscard]] Lookup check(std::string_view cookie_header) const;

  // Like check(), but does not extend the session. For background requests, such as polling.
  [[nodiscard]] Lookup peek(std::string_view cookie_header) const;

  // Creates a session for a user whose credentials the caller has verified. The session is always
  // new. A session in the request's cookie is then revoked, which adds the duration of a log_out();
  // a failed login leaves it valid. `details.address` and `details.browser` default to the
  // request's.
  //
  // Refused: `identity` violates a rule of Identity or is too large, or the request is cross-site
  // (login CSRF, which would let another site choose the user's account).
  [[nodiscard]] std::variant<LoggedIn, Refused, Unavailable> log_in(
      const Request& request, const Identity& identity, LoginDetails details = {}) const;

  // Revokes the session in the request's cookie, if any. This and the other revoking calls then
  // wait 250 ms, until no other process can serve the sessions from its cache.
  //
  // Refused: the request is cross-site.
  [[nodiscard]] std::variant<LoggedOut, LogoutUnconfirmed, Refused> log_out(
      const Request& request) const;

  // Returns the active sessions of `user`, oldest first, without extending them.
  [[nodiscard]] std::variant<std::vector<Session>, Unavailable> list(std::string_view user) const;

  [[nodiscard]] std::variant<Ended, Unconfirmed> end(const Session& session) const;

  // Revokes every session of `user` whose login has returned.
  [[nodiscard]] std::variant<Ended, Unconfirmed> end_all(std::string_view user) const;

  // Revokes all of the user's sessions except `session`. Call it after a password change.
  [[nodiscard]] std::variant<Ended, Unconfirmed> end_others(const Session& session) const;

  // Session data: named binary values with the lifetime of the session. Reads always go to the
  // nodes. NoSession means that the session has expired or been revoked since it was looked up.
  [[nodiscard]] std::variant<std::string, NoValue, NoSession, Unavailable> get(
      const Session& session, std::string_view name) const;
  [[nodiscard]] std::variant<SessionValues, NoSession, Unavailable> get_all(
      const Session& session) const;

  // Concurrent writes to different names are all kept; for one name the last write wins. After
  // Unavailable the write may or may not have been applied.
  //
  // Refused: `name` is not 1 to 250 bytes, or all names and values together would exceed 64 KiB.
  [[nodiscard]] std::variant<Saved, Refused, NoSession, Unavailable> set(
      const Session& session, std::string_view name, std::string_view value) const;

  // Also returns Saved if `name` had no value.
  [[nodiscard]] std::variant<Saved, Refused, NoSession, Unavailable> erase(
      const Session& session, std::string_view name) const;

 private:
  friend class Guard;
  struct Impl;
  explicit Store(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

}  // namespace sessiongate
