#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/clock.h"
#include "lib/base/lazy.h"
#include "lib/encoding/group_index.h"
#include "lib/encoding/ids.h"
#include "lib/encoding/session_token.h"
#include "sessiongate/session.h"

namespace sessiongate {

struct SessionTimes {
  WallTime created;
  WallTime last_seen;
  WallTime idle_expiry;      // Extended by use. Never after `absolute_expiry`.
  WallTime absolute_expiry;  // Not extended by use.
};

// The identity and login details, in their stored encoding. Immutable during a session.
class Profile {
 public:
  enum class Field : std::uint8_t { kUser, kGroups, kName, kEmail, kSource, kAddress, kBrowser };

  Profile() = default;
  // `identity` must pass validate_identity().
  Profile(const Identity& identity, const LoginDetails& details);
  [[nodiscard]] static std::optional<Profile> decode(std::string_view bytes);

  [[nodiscard]] const std::string& get_bytes() const { return bytes_; }
  [[nodiscard]] bool has_second_factor() const { return has_flag(kSecondFactor); }
  [[nodiscard]] bool is_remembered() const { return has_flag(kRemembered); }
  // Whether lengths take four bytes instead of two, because a field exceeds 65,535 bytes.
  [[nodiscard]] bool is_wide() const { return has_flag(kWide); }
  [[nodiscard]] std::string_view get_field(Field field) const;
  [[nodiscard]] std::string_view get_attribute(std::string_view name) const;
  [[nodiscard]] std::map<std::string, std::string> get_attributes() const;

 private:
  static constexpr unsigned kSecondFactor = 1;
  static constexpr unsigned kRemembered = 2;
  static constexpr unsigned kWide = 4;

  [[nodiscard]] bool has_flag(unsigned flag) const {
    return (static_cast<unsigned char>(bytes_[0]) & flag) != 0;
  }
  [[nodiscard]] std::string_view get_field_at(std::size_t position) const;

  std::string bytes_;
};

// The value of a session's key: the live session or its tombstone.
struct SessionRecord {
  bool tombstone = false;  // Then only times.idle_expiry is set, to the end of its retention.
  SessionTimes times = {};
  UserHash user_hash = {};
  Verifier verifier = {};
  Profile profile = {};

  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static std::optional<SessionRecord> decode(std::string_view bytes);

  // Padded to `size`, that of the live record, because memcached evicts each size class separately.
  [[nodiscard]] static std::string encode_tombstone(WallTime keep_until, std::size_t size);
};

// The state behind a Session. The fields that a cache hit reads come first, to touch few cache
// lines.
struct SessionState {
  std::array<char, kCookieValueSize> cookie_value = {};  // Zeros unless looked up by cookie.
  SessionTimes times = {};
  bool remembered = false;
  UserHash user_hash = {};
  SessionId id = {};
  Profile profile = {};
  Lazy<GroupIndex> group_index = {};  // Of `profile`; see get_group_index().
};

using SharedState = std::shared_ptr<const SessionState>;

}  // namespace sessiongate
