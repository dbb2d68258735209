#include "module/authn/password/password_hash.h"

#include <apr_md5.h>
#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sodium.h>

#include <algorithm>
#include <array>
#include <bit>
#include <boost/algorithm/hex.hpp>
#include <charconv>
#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>

#include "lib/base/text.h"
#include "lib/base/user_name.h"

namespace sessiongate {
namespace {

constexpr std::string_view kCryptAlphabet =
    "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::size_t kSha1Bytes = 20;

// The text between the `index`th dollar sign and the next.
std::string_view get_field(std::string_view hash, int index) {
  for (; index > 0; --index) take_until(hash, '$');
  return take_until(hash, '$');
}

unsigned parse_unsigned(std::string_view digits) {
  unsigned value = 0;
  std::from_chars(digits.begin(), digits.end(), value);
  return value;
}

const unsigned char* to_byte_pointer(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string compute_digest(const EVP_MD* algorithm, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> result{};
  unsigned size = 0;
  if (EVP_Digest(text.data(), text.size(), result.data(), &size, algorithm, nullptr) != 1) {
    throw std::runtime_error("OpenSSL rejects a digest that a password hash needs");
  }
  return {result.begin(), result.begin() + size};
}

bool verify_apache(const std::string& password, const std::string& hash) {
  return apr_password_validate(password.c_str(), hash.c_str()) == APR_SUCCESS;
}

bool verify_argon2(const std::string& password, const std::string& hash) {
  return sodium_init() >= 0 &&
         crypto_pwhash_str_verify(hash.c_str(), password.data(), password.size()) == 0;
}

bool verify_ssha(const std::string& password, const std::string& hash) {
  const auto stored = from_base64(hash.substr(hash.find('}') + 1), Base64::kPadded);
  return stored && stored->size() >= kSha1Bytes &&
         equals_constant_time(compute_digest(EVP_sha1(), password + stored->substr(kSha1Bytes)),
                              stored->substr(0, kSha1Bytes));
}

bool verify_plain(const std::string& password, const std::string& hash) {
  return equals_constant_time(password, hash.substr(hash.find('}') + 1));
}

bool verify_django(const std::string& password, const std::string& hash) {
  const std::string_view salt = get_field(hash, 2);
  std::string derived(32, '\0');
  return PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()),
                           to_byte_pointer(salt), static_cast<int>(salt.size()),
                           static_cast<int>(parse_unsigned(get_field(hash, 1))), EVP_sha256(),
                           static_cast<int>(derived.size()),
                           reinterpret_cast<unsigned char*>(derived.data())) == 1 &&
         equals_constant_time(to_base64(derived, Base64::kPadded), get_field(hash, 3));
}

bool verify_wordpress(const std::string& password, const std::string& hash) {
  constexpr std::string_view kKey = "wp-sha384";
  std::string mac(48, '\0');
  HMAC(EVP_sha384(), kKey.data(), kKey.size(), to_byte_pointer(password), password.size(),
       reinterpret_cast<unsigned char*>(mac.data()), nullptr);
  return verify_apache(to_base64(mac, Base64::kPadded), hash.substr(3));
}

// Format: "$P$", one digit for the rounds, 8 characters of salt, and the iterated MD5 in base64,
// low bits first.
bool verify_phpass(const std::string& password, const std::string& hash) {
  std::string sum = compute_digest(EVP_md5(), hash.substr(4, 8) + password);
  for (std::size_t remaining_rounds = std::size_t{1} << kCryptAlphabet.find(hash[3]);
       remaining_rounds > 0; --remaining_rounds) {
    sum = compute_digest(EVP_md5(), sum.append(password));
  }
  std::string encoded;
  for (std::size_t bit = 0; bit < sum.size() * 8; bit += 6) {
    const unsigned pair =
        to_byte_pointer(sum)[bit / 8] | (to_byte_pointer(sum)[(bit / 8) + 1] << 8U);
    encoded += kCryptAlphabet[(pair >> (bit % 8)) % 64];
  }
  return equals_constant_time(encoded, hash.substr(12));
}

const EVP_MD* detect_hex_algorithm(std::string_view hash) {
  if (hash.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos) return nullptr;
  for (const EVP_MD* algorithm : {EVP_md5(), EVP_sha1(), EVP_sha256(), EVP_sha512()}) {
    if (std::cmp_equal(hash.size(), 2 * EVP_MD_size(algorithm))) return algorithm;
  }
  return nullptr;
}

bool verify_hex(const std::string& password, const std::string& hash) {
  return equals_constant_time(compute_digest(detect_hex_algorithm(hash), password),
                              boost::algorithm::unhex(hash));
}

struct HashFormat {
  std::string cost_class;
  bool (*verify)(const std::string& password, const std::string& hash) = nullptr;
};

// Some tools vary `rounds` for every hash. Rounding it down by up to an eighth bounds the number of
// classes.
HashFormat make_format_with_rounds(std::string_view name, unsigned rounds,
                                   decltype(HashFormat::verify) verify) {
  constexpr unsigned kMaxRounds = 10'000'000;
  if (rounds == 0 || rounds > kMaxRounds) return {};
  return {fmt::format("{} {}", name, rounds - (rounds % std::bit_ceil((rounds / 16) + 1))), verify};
}

HashFormat parse_bcrypt_format(std::string_view hash, decltype(HashFormat::verify) verify) {
  constexpr unsigned kMaxCost = 17;  // As in htpasswd. More would block a thread for minutes.
  const unsigned cost = parse_unsigned(get_field(hash, 2));
  if (hash.size() != 60 || cost < 4 || cost > kMaxCost) return {};
  return {fmt::format("bcrypt {}", cost), verify};
}

HashFormat parse_crypt_format(std::string_view hash) {
  const std::string_view id = get_field(hash, 1);
  const std::string_view second = get_field(hash, 2);
  if (id == "2a" || id == "2b" || id == "2y") return parse_bcrypt_format(hash, verify_apache);
  if (id == "wp") return parse_bcrypt_format(hash.substr(3), verify_wordpress);
  if (id == "apr1" || id == "1") return {std::string(id), verify_apache};
  if (id == "5" || id == "6") {
    return make_format_with_rounds(
        id, second.starts_with("rounds=") ? parse_unsigned(second.substr(7)) : 5000, verify_apache);
  }
  if (id == "y" || id == "gy") return {fmt::format("{} {}", id, second), verify_apache};
  if (id == "7") return {fmt::format("scrypt {:.11}", second), verify_apache};
  if (id == "argon2id" || id == "argon2i") {
    return {fmt::format("{} {}", id, get_field(hash, 3)), verify_argon2};
  }
  if ((id == "P" || id == "H") && hash.size() == 34 && kCryptAlphabet.find(hash[3]) <= 20) {
    return {fmt::format("phpass {}", hash[3]), verify_phpass};
  }
  return {};
}

HashFormat detect_format(std::string_view hash) {
  if (hash.starts_with('$')) return parse_crypt_format(hash);
  if (hash.starts_with("{SHA}")) return {"digest", verify_apache};
  if (hash.starts_with("{SSHA}")) return {"digest", verify_ssha};
  if (hash.starts_with("{PLAIN}")) return {"digest", verify_plain};
  if (hash.starts_with("pbkdf2_sha256$")) {
    return make_format_with_rounds("pbkdf2", parse_unsigned(get_field(hash, 1)), verify_django);
  }
  if (detect_hex_algorithm(hash) != nullptr) return {"digest", verify_hex};
  if (hash.size() == 13 && hash.find_first_not_of(kCryptAlphabet) == std::string_view::npos) {
    return {"des", verify_apache};
  }
  return {};
}

// RAII semaphore slot that limits concurrent hashing, since one hash may use 64 MB and a whole
// core.
class HashingSlot {
 public:
  HashingSlot() {
    std::unique_lock lock(mutex);
    static const unsigned max_running_count =
        std::clamp(std::thread::hardware_concurrency(), 2U, 8U);
    slot_released.wait(lock, [] { return running_count < max_running_count; });
    ++running_count;
  }
  ~HashingSlot() {
    const std::scoped_lock lock(mutex);
    --running_count;
    slot_released.notify_one();
  }
  HashingSlot(const HashingSlot&) = delete;
  HashingSlot& operator=(const HashingSlot&) = delete;

 private:
  static inline std::mutex mutex;
  static inline std::condition_variable slot_released;
  static inline unsigned running_count = 0;
};

}  // namespace

std::string hash_password(std::string_view raw_password) {
  const std::string password = normalize_nfc(raw_password);
  const HashingSlot slot;
  std::array<char, crypto_pwhash_STRBYTES> hash{};
  if (sodium_init() < 0 || crypto_pwhash_str(hash.data(), password.data(), password.size(),
                                             crypto_pwhash_OPSLIMIT_INTERACTIVE,
                                             crypto_pwhash_MEMLIMIT_INTERACTIVE) != 0) {
    throw std::runtime_error("not enough memory to hash a password");
  }
  return hash.data();
}

std::string_view get_dummy_hash() {
  static const std::string hash =
      fmt::format("$argon2id$v=19$m={},t={},p=1${}${}", crypto_pwhash_MEMLIMIT_INTERACTIVE / 1024,
                  crypto_pwhash_OPSLIMIT_INTERACTIVE, std::string(22, 'A'), std::string(43, 'A'));
  return hash;
}

bool verify_password(std::string_view password, std::string_view hash) {
  // Some formats would read the password only as far as a NUL.
  if (password.find('\0') != std::string_view::npos) return false;
  const HashFormat format = detect_format(hash);
  const HashingSlot slot;
  return format.verify != nullptr && format.verify(std::string(password), std::string(hash));
}

std::string get_hash_class(std::string_view hash) { return detect_format(hash).cost_class; }

bool is_locked(std::string_view hash) {
  return hash.empty() || hash.front() == '!' || hash.front() == '*';
}

std::string describe_format(std::string_view hash) {
  constexpr std::size_t kMinHashLength = 30;
  constexpr std::size_t kMaxLabelLength = 16;
  const std::size_t label_end = hash.find_first_of("$}:", 1);
  if (hash.size() >= kMinHashLength && label_end < kMaxLabelLength) {
    return fmt::format("a hash that starts with {}", hash.substr(0, label_end + 1));
  }
  return "plain text or an unlabelled hash";
}

}  // namespace sessiongate
