#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/crypto/keyring.h"
#include "module/accounts/storage/accounts_database.h"
#include "module/accounts/user_directory.h"

namespace sessiongate {

// What a user needs to set up an authenticator app. Nothing is stored until it is confirmed.
struct Enrolment {
  std::string secret;  // In base32, for manual entry.
  std::string uri;     // otpauth://..., for a QR code.
  std::string ticket;  // For a hidden form field. Valid for this user only, for 30 minutes.
};

// Each is valid once, instead of a TOTP code. They cannot be shown again.
using RecoveryCodes = std::vector<std::string>;

struct SecondFactorStatus {
  bool enrolled = false;
  std::size_t recovery_code_count = 0;
};

struct CodeAccepted {
  bool was_recovery_code = false;
};

struct TooManyCodes {
  std::chrono::seconds retry_after;
};

// Time-based codes (TOTP: SHA-1, 6 digits, 30 s) and recovery codes, bound to one name in one
// source. Thread-safe. Calls that access the database throw SourceDown; wrap them in
// catch_source_down() to get Unavailable instead.
class TotpService {
 public:
  TotpService(AccountsDatabase& database, const Keyring& keys) : database_(database), keys_(keys) {}

  [[nodiscard]] SecondFactorStatus get_status(const Identity& user);

  // `issuer` is the name that the authenticator shows. If `ticket` belongs to a pending enrolment,
  // returns that enrolment again, for the page that follows a wrong code.
  [[nodiscard]] Enrolment begin_enrolment(const Identity& user, std::string_view issuer,
                                          std::string_view ticket = {}) const;

  // Denied with "wrong_code", "stale_ticket" or "already_enrolled".
  [[nodiscard]] std::variant<RecoveryCodes, Denied> confirm_enrolment(const Identity& user,
                                                                      std::string_view ticket,
                                                                      std::string_view code);

  // Accepts a TOTP code or a recovery code, each once across all gates. Returns Denied with
  // "wrong_code" or "not_enrolled". Throttles failed attempts itself.
  [[nodiscard]] std::variant<CodeAccepted, Denied, TooManyCodes> verify_code(const Identity& user,
                                                                             std::string_view code);

  // Invalidates the old recovery codes. Returns an empty list if `user` is not enrolled.
  [[nodiscard]] RecoveryCodes renew_recovery_codes(const Identity& user);

  // Returns false if `user` was not enrolled.
  bool remove_enrolment(const Identity& user);

 private:
  [[nodiscard]] std::optional<std::string> extract_seed(const Identity& user,
                                                        std::string_view ticket) const;
  [[nodiscard]] std::string derive_secret(const Identity& user, std::string_view seed) const;
  [[nodiscard]] std::string hash_recovery_code(const Identity& user, std::string_view code) const;
  [[nodiscard]] std::string format_recovery_column(const Identity& user,
                                                   const RecoveryCodes& codes) const;

  AccountsDatabase& database_;
  const Keyring& keys_;
};

}  // namespace sessiongate
