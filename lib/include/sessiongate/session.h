#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sessiongate/export.h"

namespace sessiongate {

// A user's identity. All text is UTF-8 without control characters, and a group name has no comma.
struct Identity {
  std::string user;
  std::vector<std::string> groups = {};
  std::string name = {};  // For display.
  std::string email = {};
  std::string source = {};  // The user source that authenticated; empty if the caller did.
  std::map<std::string, std::string> attributes = {};

  SESSIONGATE_EXPORT bool operator==(const Identity& other) const;
};

// Metadata of a login.
struct LoginDetails {
  std::string address = {};  // The client's IP address, shown in listings.
  std::string browser = {};  // The User-Agent, shown in listings; sanitized and truncated.
  bool second_factor = false;
  bool remembered = false;  // Selects Options::remembered_limits.
};

struct SessionState;

// A snapshot of an active session at lookup time. Immutable, cheap to copy, and thread-safe. The
// views it returns are valid as long as any copy of it exists.
class SESSIONGATE_EXPORT Session {
 public:
  using Time = std::chrono::system_clock::time_point;

  // A UUID. It is not a credential, so it may be logged and displayed.
  [[nodiscard]] std::string id() const;

  [[nodiscard]] std::string_view user() const;
  [[nodiscard]] std::string_view groups() const;  // Comma-separated.
  [[nodiscard]] bool in_group(std::string_view group) const;
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::string_view email() const;
  [[nodiscard]] std::string_view source() const;
  [[nodiscard]] std::string_view attribute(std::string_view name) const;  // Empty if absent.
  [[nodiscard]] Identity identity() const;

  [[nodiscard]] std::string_view address() const;
  [[nodiscard]] std::string_view browser() const;
  [[nodiscard]] bool second_factor() const;
  [[nodiscard]] bool remembered() const;

  [[nodiscard]] Time created() const;
  [[nodiscard]] Time last_seen() const;  // Accurate to one minute.
  [[nodiscard]] Time expires() const;    // Unless it is used before then.

  // For the library's own use: SessionState is not public.
  explicit Session(std::shared_ptr<const SessionState> state) : state_(std::move(state)) {}
  [[nodiscard]] const SessionState& state() const { return *state_; }

 private:
  std::shared_ptr<const SessionState> state_;
};

// A definitive result: the cookie is missing, unknown, expired or revoked.
struct NoSession {};

// The store is unavailable, so the session may still be valid: deny the request, but do not clear
// the user's cookie.
struct Unavailable {
  std::string reason;
};

// The caller's input violates a rule or a limit. Nothing was changed.
struct Refused {
  std::string reason;
};

using Lookup = std::variant<Session, NoSession, Unavailable>;

}  // namespace sessiongate
