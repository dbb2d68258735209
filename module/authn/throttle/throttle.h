#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lib/config/config_file.h"
#include "lib/crypto/keyring.h"
#include "lib/session/session_store.h"
#include "module/authn/throttle/failure_counters.h"

namespace sessiongate {

// Maximum numbers of failed login attempts per `window`.
struct ThrottleSettings {
  // Reads [throttle].
  static ThrottleSettings read(const ConfigTable& root);

  bool enabled = true;
  std::chrono::seconds window = std::chrono::minutes(15);

  // For one name from one address, and for one device cookie. It keeps a single attacker from
  // using up `per_user`.
  std::uint32_t per_user_and_address = 10;
  // For one name from all addresses. The user's known browsers and known addresses each have
  // another allowance of this size.
  std::uint32_t per_user = 25;
  // For all names from one address, which many users may share through NAT.
  std::uint32_t per_address = 100;
};

struct LoginAttempt {
  std::string_view user;
  std::string_view address;
  std::string_view device_cookie = {};
  // Returns the value of the user's current PasswordFingerprint, or std::nullopt if the user cannot
  // log in. Called only if a limit is reached and `device_cookie` was issued for `user`.
  std::function<OrUnavailable<std::optional<std::string>>()> get_password_fingerprint = {};
};

// Rate-limits failed password logins and failed OpenID Connect callbacks, across all gates.
// Thread-safe. Each Reservation must be passed to one of record_failure(), release_attempt() and
// record_success().
class Throttle {
 public:
  Throttle(const ThrottleSettings& settings, SessionStore& sessions, const Keyring& keys);

  [[nodiscard]] ThrottleDecision begin_attempt(const LoginAttempt& attempt);

  // `browser_id` is the cookie that binds the login to a browser.
  [[nodiscard]] ThrottleDecision begin_callback(std::string_view address,
                                                std::string_view browser_id,
                                                std::string_view device_cookie);

  // Releases `reservation` and counts a failure against each of its limits.
  void record_failure(const Reservation& reservation);

  // Releases `reservation` without counting a failure.
  void release_attempt(const Reservation& reservation);

  // Releases the `reservation` of `attempt`, whose password was correct. Refunds the user's earlier
  // failures, and records the address as known for the user.
  void record_success(const LoginAttempt& attempt, const Reservation& reservation);

  // Returns `cookie` with an entry that lets the browser log in as `user` despite the other limits,
  // while `password_fingerprint` is the value of the user's PasswordFingerprint.
  [[nodiscard]] std::string add_password_entry(std::string_view cookie, std::string_view user,
                                               std::string_view password_fingerprint) const;

  // Returns `cookie` with an entry that exempts the browser's callbacks from the per-address limit.
  [[nodiscard]] std::string add_provider_entry(std::string_view cookie) const;

 private:
  struct Subjects;

  [[nodiscard]] Subjects get_subjects(const LoginAttempt& attempt) const;
  [[nodiscard]] ThrottleCounter make_counter(std::string_view kind, std::string_view subject) const;

  // These return std::nullopt if the browser or the address is not known for the user.
  [[nodiscard]] std::optional<ThrottleDecision> begin_from_known_browser(
      const LoginAttempt& attempt);
  [[nodiscard]] std::optional<ThrottleDecision> begin_from_known_address(const Subjects& subjects);

  void refund_failures(const Reservation& reservation, const ThrottleCounter& user,
                       std::uint32_t count);
  void credit_address(const ThrottleCounter& address);

  ThrottleSettings settings_;
  SessionStore& sessions_;
  const Keyring& keys_;
};

}  // namespace sessiongate
