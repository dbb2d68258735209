#include "lib/encoding/session_token.h"

#include <sodium.h>

#include "lib/base/bytes.h"
#include "lib/base/text.h"

namespace sessiongate {
namespace {

constexpr std::uint8_t kFormat = 1;
constexpr std::size_t kSecretSize = 16;
constexpr std::size_t kBodySize = 1 + sizeof(SessionId) + sizeof(UserHash) + kSecretSize;
constexpr std::size_t kMacSize = 9;
constexpr std::size_t kBodyLength = kBodySize / 3 * 4;
static_assert(kBodySize % 3 == 0 && (kBodySize + kMacSize) * 4 == kCookieValueSize * 3);

Verifier compute_verifier(std::string_view secret) {
  Verifier verifier;
  crypto_generichash(verifier.data(), verifier.size(), as_unsigned_bytes(secret), secret.size(),
                     nullptr, 0);
  return verifier;
}

}  // namespace

// Derived from the key file's `lasting` secret, because a key rotation cannot update the cookies in
// browsers.
SessionTokenCodec::SessionTokenCodec(const Keyring& keys)
    : mac_key_(keys.compute_digest("cookie", "")) {}

SessionTokenCodec::IssuedToken SessionTokenCodec::issue_token(const SessionId& id,
                                                              const UserHash& user_hash) const {
  const std::string secret = generate_random_bytes(kSecretSize);
  const std::string body =
      to_base64(ByteWriter().put(kFormat).put(id).put(user_hash).put_raw(secret).take());
  return {.cookie_value = body + compute_mac(body), .verifier = compute_verifier(secret)};
}

std::optional<SessionToken> SessionTokenCodec::decode(std::string_view value) const {
  if (!is_authentic(value)) return std::nullopt;
  const std::string body = from_base64(value.substr(0, kBodyLength)).value_or("");
  ByteReader reader(body);
  if (reader.get<std::uint8_t>() != kFormat) return std::nullopt;
  return SessionToken{.id = reader.get<SessionId>(),
                      .user_hash = reader.get<UserHash>(),
                      .verifier = compute_verifier(reader.get_remaining())};
}

// The MAC covers the base64 text, so a cookie has one valid encoding and invalid input is never
// decoded.
bool SessionTokenCodec::is_authentic(std::string_view value) const {
  return value.size() == kCookieValueSize &&
         equals_constant_time(compute_mac(value.substr(0, kBodyLength)), value.substr(kBodyLength));
}

std::string SessionTokenCodec::compute_mac(std::string_view body) const {
  std::array<std::uint8_t, crypto_shorthash_siphashx24_BYTES> hash{};
  crypto_shorthash_siphashx24(hash.data(), as_unsigned_bytes(body), body.size(), mac_key_.data());
  return to_base64(as_byte_view(hash).substr(0, kMacSize));
}

UserHash compute_user_hash(const Keyring& keys, std::string_view user) {
  return ByteReader(as_byte_view(keys.compute_digest("user", user))).get<UserHash>();
}

}  // namespace sessiongate
