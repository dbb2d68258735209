#include "lib/crypto/keyring.h"

#include <sodium.h>

#include "lib/base/bytes.h"

namespace sessiongate {
namespace {

constexpr std::uint8_t kFormat = 1;
constexpr std::size_t kHeaderSize = 3;  // The format and the key number.
constexpr std::size_t kNonceSize = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t kOverhead =
    kHeaderSize + kNonceSize + crypto_aead_xchacha20poly1305_ietf_ABYTES;

std::string make_associated_data(std::string_view sealed, std::string_view purpose) {
  return ByteWriter(kHeaderSize + purpose.size())
      .put_raw(sealed.substr(0, kHeaderSize))
      .put_raw(purpose)
      .take();
}

std::array<std::uint8_t, 32> compute_keyed_hash(const std::array<std::uint8_t, 32>& key,
                                                std::string_view purpose, std::string_view text) {
  const std::string input = ByteWriter().put_sized<std::uint32_t>(purpose).put_raw(text).take();
  std::array<std::uint8_t, 32> hash{};
  crypto_generichash(hash.data(), hash.size(), as_unsigned_bytes(input), input.size(), key.data(),
                     key.size());
  return hash;
}

}  // namespace

std::string Keyring::seal(std::string_view purpose, std::string_view plaintext) const {
  std::string sealed =
      ByteWriter(kOverhead + plaintext.size()).put(kFormat).put(sealing_key_number_).take();
  sealed.resize(kOverhead + plaintext.size());
  auto* const nonce = reinterpret_cast<unsigned char*>(sealed.data()) + kHeaderSize;
  randombytes_buf(nonce, kNonceSize);
  const std::string associated_data = make_associated_data(sealed, purpose);
  crypto_aead_xchacha20poly1305_ietf_encrypt(
      nonce + kNonceSize, nullptr, as_unsigned_bytes(plaintext), plaintext.size(),
      as_unsigned_bytes(associated_data), associated_data.size(), nullptr, nonce,
      rotating_keys_.at(sealing_key_number_).data());
  return sealed;
}

std::optional<std::string> Keyring::unseal(std::string_view purpose,
                                           std::string_view sealed) const {
  ByteReader reader(sealed);
  if (sealed.size() < kOverhead || reader.get<std::uint8_t>() != kFormat) return std::nullopt;
  const auto key = rotating_keys_.find(reader.get<std::uint16_t>());
  if (key == rotating_keys_.end()) return std::nullopt;
  const std::string_view nonce = reader.get_raw(kNonceSize);
  const std::string associated_data = make_associated_data(sealed, purpose);
  std::string plaintext(sealed.size() - kOverhead, '\0');
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(
          reinterpret_cast<unsigned char*>(plaintext.data()), nullptr, nullptr,
          as_unsigned_bytes(reader.get_remaining()), reader.get_remaining().size(),
          as_unsigned_bytes(associated_data), associated_data.size(), as_unsigned_bytes(nonce),
          key->second.data()) != 0) {
    return std::nullopt;
  }
  return plaintext;
}

Keyring::Age Keyring::get_key_age(std::string_view sealed) const {
  ByteReader reader(sealed);
  const auto format = reader.get<std::uint8_t>();
  const auto key = reader.get<std::uint16_t>();
  if (format == kFormat && key == sealing_key_number_) return Age::kCurrent;
  // Format numbers are below the printable characters, so plain text is not mistaken for a format.
  const bool newer =
      format == kFormat ? key > sealing_key_number_ : format > kFormat && format < ' ';
  return newer && sealed.size() >= kOverhead ? Age::kNewer : Age::kOlder;
}

std::array<std::uint8_t, 32> Keyring::compute_digest(std::string_view purpose,
                                                     std::string_view text) const {
  return compute_keyed_hash(persistent_secret_, purpose, text);
}

std::array<std::uint8_t, 32> Keyring::derive_secret(std::uint16_t number,
                                                    std::string_view purpose) const {
  return compute_keyed_hash(rotating_keys_.at(number), purpose, "");
}

}  // namespace sessiongate
