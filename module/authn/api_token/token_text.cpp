#include "module/authn/api_token/token_text.h"

#include <sodium.h>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

// After the prefix, in base 64: the version, the secret, and a MAC of both.
constexpr char kVersion = 1;
constexpr std::size_t kSignedBytes = 1 + 23;
constexpr std::size_t kMacBytes = 12;
constexpr std::size_t kTokenLength = kTokenPrefix.size() + ((kSignedBytes + kMacBytes) / 3 * 4);

std::string sign_token(const Keyring& keys, std::string_view secret) {
  const auto mac = keys.compute_digest("token", secret);
  return std::string(kTokenPrefix) +
         to_base64(std::string(secret).append(mac.begin(), mac.begin() + kMacBytes));
}

}  // namespace

bool is_token(std::string_view text) { return text.starts_with(kTokenPrefix); }

std::string hash_token(std::string_view token) {
  std::string hash(crypto_generichash_BYTES, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(hash.data()), hash.size(),
                     reinterpret_cast<const unsigned char*>(token.data()), token.size(), nullptr,
                     0);
  return hash;
}

std::string generate_api_token(const Keyring& keys) {
  return sign_token(keys, kVersion + generate_random_bytes(kSignedBytes - 1));
}

bool is_authentic_token(const Keyring& keys, std::string_view token) {
  if (token.size() != kTokenLength || !is_token(token)) return false;
  const std::optional<std::string> bytes = from_base64(token.substr(kTokenPrefix.size()));
  return bytes && equals_constant_time(token, sign_token(keys, bytes->substr(0, kSignedBytes)));
}

}  // namespace sessiongate
