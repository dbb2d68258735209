#include "module/authn/throttle/device_cookie.h"

#include <fmt/format.h>

#include <vector>

#include "lib/base/text.h"
#include "module/base/short_digest.h"

namespace sessiongate {
namespace {

constexpr std::size_t kIdBytes = 9;
constexpr std::size_t kIdLength = kIdBytes / 3 * 4;  // In base64.
constexpr std::size_t kEntryLength = kIdLength + (2 * kShortDigestSize);
constexpr std::size_t kMaxEntries = 8;

std::vector<std::string_view> parse_entries(std::string_view cookie) {
  std::vector<std::string_view> entries;
  for (std::size_t index = 0; !cookie.empty() && index < kMaxEntries; ++index) {
    const std::string_view entry = take_until(cookie, '.');
    if (entry.size() == kEntryLength && from_base64(entry)) entries.push_back(entry);
  }
  return entries;
}

// Returns the first two fields of an entry.
std::string build_prefix(const Keyring& keys, std::string_view id, std::string_view owner) {
  return std::string(id) +
         compute_short_digest(keys, "device owner", fmt::format("{} {}", id, owner));
}

std::string build_entry(const Keyring& keys, std::string_view id, std::string_view owner,
                        std::string_view password_fingerprint) {
  const std::string prefix = build_prefix(keys, id, owner);
  return prefix + compute_short_digest(keys, "device password",
                                       fmt::format("{} {}", prefix, password_fingerprint));
}

bool matches_owner(const Keyring& keys, std::string_view entry, std::string_view owner) {
  const std::string prefix = build_prefix(keys, get_device_id(entry), owner);
  return equals_constant_time(entry.substr(0, prefix.size()), prefix);
}

}  // namespace

std::string add_device_entry(const Keyring& keys, std::string_view cookie, std::string_view owner,
                             std::string_view password_fingerprint) {
  std::vector entries = {
      build_entry(keys, to_base64(generate_random_bytes(kIdBytes)), owner, password_fingerprint)};
  for (const std::string_view entry : parse_entries(cookie)) {
    if (entries.size() < kMaxEntries && !matches_owner(keys, entry, owner))
      entries.emplace_back(entry);
  }
  return join(entries, ".");
}

std::optional<std::string_view> find_device_entry(const Keyring& keys, std::string_view cookie,
                                                  std::string_view owner) {
  for (const std::string_view entry : parse_entries(cookie)) {
    if (matches_owner(keys, entry, owner)) return entry;
  }
  return std::nullopt;
}

std::string_view get_device_id(std::string_view entry) { return entry.substr(0, kIdLength); }

bool matches_password(const Keyring& keys, std::string_view entry, std::string_view owner,
                      std::string_view password_fingerprint) {
  return equals_constant_time(entry,
                              build_entry(keys, get_device_id(entry), owner, password_fingerprint));
}

}  // namespace sessiongate
