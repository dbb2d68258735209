#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sessiongate/session.h"

namespace sessiongate {

// The users and groups that one rule names.
class Subjects {
 public:
  // A user source may have both "ann" and "Ann", so an allow rule matches only the exact name. A
  // deny rule matches every name with the same fold_name().
  enum class Effect : std::uint8_t { kAllow, kDeny };

  // Each of `entries` is a user, "@group" or "*".
  Subjects(std::vector<std::string> entries, Effect effect);

  // `session` is null for an anonymous client, which only "*" matches.
  [[nodiscard]] bool matches(const Session* session) const;

  [[nodiscard]] Effect get_effect() const { return effect_; }
  [[nodiscard]] const std::vector<std::string>& get_entries() const { return entries_; }

 private:
  std::vector<std::string> entries_;
  Effect effect_;
  bool has_wildcard_ = false;
  std::set<std::string, std::less<>> users_;  // Folded for kDeny.
  std::vector<std::string> groups_;           // Encoded, and folded for kDeny.
};

// Returns an error message if `entry` is malformed. In a deny list it would silently match nobody.
[[nodiscard]] std::optional<std::string> validate_subject(const std::string& entry);

}  // namespace sessiongate
