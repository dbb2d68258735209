#pragma once

#include <chrono>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include "sessiongate/export.h"

namespace sessiongate {

// Thrown when a store is opened with invalid settings. what() has one line per error.
class SESSIONGATE_EXPORT ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct SessionLimits {
  // A session expires after this long without a request.
  std::chrono::seconds idle_timeout = std::chrono::minutes(20);

  // A session expires this long after its login, regardless of activity.
  std::chrono::seconds max_lifetime = std::chrono::hours(12);
};

struct CookieOptions {
  // Browsers send a secure cookie over TLS only. Turn it off only for sites that have no TLS.
  bool secure = true;

  // Shares the session cookie with every host under this domain; all of them must be trusted. Empty
  // makes the cookie host-only.
  std::string domain;
};

// Processes share sessions when they agree on key_file, servers, key_namespace and cookie.
struct Options {
  // A file made by `sessiongate init`.
  std::string key_file;

  // memcached nodes, in any order: "host:port", "[::1]:port" or "unix:/path".
  std::vector<std::string> servers = {"127.0.0.1:11211"};

  // The prefix of every memcached key, so that one cluster can serve several installations.
  std::string key_namespace = "sg";

  // The maximum duration of one store operation, after which it returns Unavailable.
  std::chrono::milliseconds timeout = std::chrono::seconds(1);

  // The maximum number of sessions in this process's cache. A logout still takes effect
  // immediately. With 0, every check reads from memcached.
  std::size_t cache_sessions = 200'000;

  SessionLimits limits;

  // Used instead of `limits` for a login with LoginDetails::remembered.
  SessionLimits remembered_limits = {std::chrono::hours(24 * 7), std::chrono::hours(24 * 30)};

  // A login that exceeds this count revokes the user's oldest session.
  std::size_t max_sessions_per_user = 100;

  CookieOptions cookie;
};

}  // namespace sessiongate
