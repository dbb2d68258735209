#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "lib/crypto/keyring.h"
#include "lib/encoding/ids.h"

namespace sessiongate {

constexpr std::size_t kCookieValueSize = 72;

// The content of an authentic cookie. Only the session's record can confirm it.
struct SessionToken {
  SessionId id;
  UserHash user_hash;
  Verifier verifier;
};

// Encodes and decodes the values of session cookies.
class SessionTokenCodec {
 public:
  struct IssuedToken {
    std::string cookie_value;
    Verifier verifier;
  };

  explicit SessionTokenCodec(const Keyring& keys);

  [[nodiscard]] IssuedToken issue_token(const SessionId& id, const UserHash& user_hash) const;

  // Returns std::nullopt unless issue_token() made `value` with the same `lasting` secret.
  [[nodiscard]] std::optional<SessionToken> decode(std::string_view value) const;
  [[nodiscard]] bool is_authentic(std::string_view value) const;

 private:
  [[nodiscard]] std::string compute_mac(std::string_view body) const;

  std::array<std::uint8_t, 32> mac_key_;
};

[[nodiscard]] UserHash compute_user_hash(const Keyring& keys, std::string_view user);

}  // namespace sessiongate
