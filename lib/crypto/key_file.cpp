#include <sodium.h>
#include <sys/stat.h>

#include <charconv>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/crypto/keyring.h"
#include "sessiongate/options.h"

namespace sessiongate {
namespace {

constexpr std::size_t kSecretSize = 32;

void initialize_sodium() {
  if (sodium_init() < 0) throw ConfigError("libsodium cannot start");
}

std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(word.size()));
  return word;
}

// Error messages never quote the line, because it may contain a secret.
class LineParser {
 public:
  LineParser(std::string location, std::string_view text)
      : location_(std::move(location)), rest_(text) {}

  [[noreturn]] void throw_error(const std::string& message) const {
    throw ConfigError(location_ + ": " + message);
  }

  std::string_view read_word() { return take_word(rest_); }

  std::uint16_t read_number() {
    const std::string_view digits = read_word();
    std::uint16_t value = 0;
    const auto parsed = std::from_chars(digits.begin(), digits.end(), value);
    if (parsed.ptr != digits.end() || value == 0) throw_error("expected a number from 1 to 65535");
    return value;
  }

  std::array<std::uint8_t, kSecretSize> read_secret() {
    const std::optional<std::string> bytes = from_base64(read_word());
    if (!bytes || bytes->size() != kSecretSize) {
      throw_error("the secret is damaged; copy the key file again from another gate or a backup");
    }
    return ByteReader(*bytes).get<std::array<std::uint8_t, kSecretSize>>();
  }

 private:
  std::string location_;
  std::string_view rest_;
};

void check_version(std::string_view kind, LineParser& line) {
  if (kind != "sessiongate-keys") line.throw_error("not a key file; `sessiongate init` makes one");
  if (line.read_number() != 1) line.throw_error("written by a later release; upgrade sessiongate");
}

}  // namespace

Keyring Keyring::load(const std::string& path) {
  const std::string text = read_text_file(path);
  struct stat file{};
  if (stat(path.c_str(), &file) == 0 && (file.st_mode & (S_IROTH | S_IWOTH)) != 0) {
    throw ConfigError(path + " is open to every user of this machine; run: chmod o-rwx " + path);
  }
  return parse(text, path);
}

Keyring Keyring::parse(std::string_view text, const std::string& path) {
  initialize_sodium();
  Keyring keys;
  bool has_version = false;
  bool has_persistent_secret = false;
  for (int number = 1; !text.empty(); ++number) {
    LineParser line(path + ":" + std::to_string(number), trim(take_until(text, '\n')));
    const std::string_view kind = line.read_word();
    if (kind.empty() || kind.starts_with('#')) continue;
    if (!has_version) {
      check_version(kind, line);
      has_version = true;
    } else if (kind == "lasting" && !has_persistent_secret) {
      keys.persistent_secret_ = line.read_secret();
      has_persistent_secret = true;
    } else if (kind == "key") {
      const std::uint16_t key = line.read_number();
      if (!keys.rotating_keys_.emplace(key, line.read_secret()).second) {
        line.throw_error("key " + std::to_string(key) + " appears twice; remove one");
      }
    } else if (kind == "seal-with" && keys.sealing_key_number_ == 0) {
      keys.sealing_key_number_ = line.read_number();
    } else {
      line.throw_error("expected one `lasting` line, `key` lines and one `seal-with` line");
    }
    const std::string_view extra = line.read_word();
    if (!extra.empty() && !extra.starts_with('#'))
      line.throw_error("remove the text after the value");
  }
  if (!has_persistent_secret || !keys.rotating_keys_.contains(keys.sealing_key_number_)) {
    throw ConfigError(path +
                      " is incomplete: it needs `lasting`, `seal-with` and the `key` that names; "
                      "copy it again from another gate, or make one with `sessiongate init`");
  }
  return keys;
}

std::string Keyring::generate_file() {
  initialize_sodium();
  Keyring keys;
  randombytes_buf(keys.persistent_secret_.data(), keys.persistent_secret_.size());
  return keys.add_key().activate_newest_key().serialize();
}

std::string Keyring::serialize() const {
  std::string text =
      "# Keep this file secret, and the same for every gate and native handler.\n"
      "sessiongate-keys 1\n";
  text += "lasting " + to_base64(as_byte_view(persistent_secret_)) + '\n';
  for (const auto& [number, secret] : rotating_keys_) {
    text += "key " + std::to_string(number) + ' ' + to_base64(as_byte_view(secret)) + '\n';
  }
  return text + "seal-with " + std::to_string(sealing_key_number_) + '\n';
}

}  // namespace sessiongate
