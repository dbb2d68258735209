#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sessiongate {

// The secrets of a key file: a persistent one for user hashes, and rotating ones for sealing.
// Immutable. Each result is bound to its `purpose`, and is invalid for any other.
class Keyring {
 public:
  // How the key number and format of a sealed value compare with those that seal() uses.
  enum class Age : std::uint8_t { kOlder, kCurrent, kNewer };

  // Throws ConfigError, naming the file, the line and the remedy.
  static Keyring load(const std::string& path);
  // Like load(), but parses `text`. `path` is only for error messages.
  static Keyring parse(std::string_view text, const std::string& path);

  // Returns the contents of a new key file.
  static std::string generate_file();

  // Encrypts and authenticates. The result is binary.
  [[nodiscard]] std::string seal(std::string_view purpose, std::string_view plaintext) const;
  [[nodiscard]] std::optional<std::string> unseal(std::string_view purpose,
                                                  std::string_view sealed) const;

  // Reads only the header of `sealed`, which is not authenticated until unseal() succeeds.
  [[nodiscard]] Age get_key_age(std::string_view sealed) const;

  // Returns a keyed hash under the persistent secret, which key rotation does not change.
  [[nodiscard]] std::array<std::uint8_t, 32> compute_digest(std::string_view purpose,
                                                            std::string_view text) const;

  // Derives a secret for `purpose` from the rotating key `number`.
  [[nodiscard]] std::array<std::uint8_t, 32> derive_secret(std::uint16_t number,
                                                           std::string_view purpose) const;

  struct Entry {
    std::uint16_t number;
    std::string fingerprint;  // Identifies the secret without revealing it.
    bool is_sealing_key;
  };
  // The rotating keys, oldest first.
  [[nodiscard]] std::vector<Entry> list_entries() const;

  // The three steps of a rotation. Each returns a modified copy. Processes that are one step apart
  // can read each other's records.
  [[nodiscard]] Keyring add_key() const;
  [[nodiscard]] Keyring activate_newest_key() const;
  [[nodiscard]] Keyring remove_old_keys() const;

  // Returns the key file text that parse() reads. It contains every secret.
  [[nodiscard]] std::string serialize() const;

 private:
  using Secret = std::array<std::uint8_t, 32>;

  Keyring() = default;

  Secret persistent_secret_{};
  std::map<std::uint16_t, Secret> rotating_keys_;
  std::uint16_t sealing_key_number_ = 0;
};

}  // namespace sessiongate
