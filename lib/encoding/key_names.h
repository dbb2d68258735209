#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/crypto/keyring.h"

namespace sessiongate {

enum class RecordKind : char {
  kSession = 's',
  kUserIndex = 'u',
  kSessionData = 'd',
  kInvalidationLog = 'f',
  kRepairMarker = 'm',
  kCounter = 't',
  kClaim = 'c',
};

// The memcached keys of one installation.
class KeyNames {
 public:
  // The prefix also depends on the key file, so that installations which were given the same
  // namespace do not overwrite records that they cannot read.
  KeyNames(std::string_view key_namespace, const Keyring& keys)
      : prefix_(std::string(key_namespace) + ":" +
                to_base64(as_byte_view(keys.compute_digest("installation", "")).substr(0, 3)) +
                ":") {}

  [[nodiscard]] const std::string& get_prefix() const { return prefix_; }

  template <PlainBytes Subject>
  [[nodiscard]] std::string make_key(RecordKind kind, const Subject& subject) const {
    const std::string encoded = to_base64(as_byte_view(subject));
    std::string key;
    key.reserve(prefix_.size() + 1 + encoded.size());
    key.append(prefix_).append(1, static_cast<char>(kind)).append(encoded);
    return key;
  }

  // Parses `suffix`, the part of a key after the prefix. Returns std::nullopt unless it is of
  // `kind`.
  template <PlainBytes Subject>
  [[nodiscard]] static std::optional<Subject> parse_subject(RecordKind kind,
                                                            std::string_view suffix) {
    if (!suffix.starts_with(static_cast<char>(kind))) return std::nullopt;
    const std::optional<std::string> bytes = from_base64(suffix.substr(1));
    if (!bytes || bytes->size() != sizeof(Subject)) return std::nullopt;
    return ByteReader(*bytes).get<Subject>();
  }

 private:
  std::string prefix_;
};

}  // namespace sessiongate
