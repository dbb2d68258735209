#include "module/authn/browser_box.h"

#include <sodium.h>

#include <array>

#include "lib/base/bytes.h"
#include "lib/base/text.h"

namespace sessiongate {
namespace {

struct KeyPair {
  explicit KeyPair(std::string_view cookie) {
    std::array<unsigned char, crypto_box_SEEDBYTES> seed{};
    crypto_generichash(seed.data(), seed.size(), as_unsigned_bytes(cookie), cookie.size(), nullptr,
                       0);
    crypto_box_seed_keypair(public_key.data(), secret_key.data(), seed.data());
  }

  std::array<unsigned char, crypto_box_PUBLICKEYBYTES> public_key{};
  std::array<unsigned char, crypto_box_SECRETKEYBYTES> secret_key{};
};

}  // namespace

std::string derive_box_public_key(std::string_view cookie) {
  const KeyPair pair(cookie);
  return to_base64(std::string(pair.public_key.begin(), pair.public_key.end()));
}

std::optional<std::string> seal_box(std::string_view public_key, std::string_view plaintext) {
  const std::string key = from_base64(public_key).value_or("");
  std::string box(crypto_box_SEALBYTES + plaintext.size(), '\0');
  if (key.size() != crypto_box_PUBLICKEYBYTES ||
      crypto_box_seal(reinterpret_cast<unsigned char*>(box.data()), as_unsigned_bytes(plaintext),
                      plaintext.size(), as_unsigned_bytes(key)) != 0) {
    return std::nullopt;
  }
  return to_base64(box);
}

std::optional<std::string> open_box(std::string_view cookie, std::string_view box) {
  const std::string bytes = from_base64(box).value_or("");
  if (bytes.size() < crypto_box_SEALBYTES) return std::nullopt;
  const KeyPair pair(cookie);
  std::string plaintext(bytes.size() - crypto_box_SEALBYTES, '\0');
  if (crypto_box_seal_open(reinterpret_cast<unsigned char*>(plaintext.data()),
                           as_unsigned_bytes(bytes), bytes.size(), pair.public_key.data(),
                           pair.secret_key.data()) != 0) {
    return std::nullopt;
  }
  return plaintext;
}

}  // namespace sessiongate
