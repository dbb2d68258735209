#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "module/accounts/storage/user_table.h"

namespace sessiongate {

// The user names that allow rules list. A source with open registration cannot assign one, since it
// may be intended for a user who has not logged in yet. It is filled while the config is read; the
// const methods are thread-safe.
class ReservedNames {
 public:
  // Reserves every spelling of `user`, whom a rule of `app` allows.
  void reserve_name(std::string_view user, const std::string& app);

  // Lets `source` assign only the reserved names that match a glob of `trusted_names`. `setting`
  // names that list in messages.
  void restrict_source(const std::string& source, const std::vector<std::string>& trusted_names,
                       std::string setting);

  // Returns why the source of `identity` may not assign its name, or nothing if it may. `record` is
  // the stored record of that name: a user who has logged in from the source keeps the name.
  [[nodiscard]] std::optional<std::string> find_conflict(
      const Identity& identity, const std::optional<UserRecord>& record) const;

  // The same for the rules of all apps but `app`, whether or not the user has logged in.
  [[nodiscard]] std::optional<std::string> find_conflict_outside(const Identity& identity,
                                                                 std::string_view app) const;

 private:
  struct Restriction {
    std::vector<std::string> folded_globs;
    std::string setting;
  };

  std::multimap<std::string, std::string> apps_by_name_key_;
  std::map<std::string, Restriction> restrictions_by_source_;
};

}  // namespace sessiongate
