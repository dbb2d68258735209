#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "module/accounts/sources/source_list.h"
#include "module/accounts/storage/user_table.h"
#include "module/accounts/user_directory.h"

namespace sessiongate {

constexpr Denied kUnknownUser{"unknown_user"};
constexpr Denied kNameTaken{"name_belongs_to_another"};

struct ResolvedUser {
  SourceUser user;
  Source* source = nullptr;  // Null if the user exists only as a record.
  std::optional<UserRecord> record = {};
};

// Resolves a user name to the source that owns it. Thread-safe. Calls throw SourceDown.
class UsernameResolver {
 public:
  UsernameResolver(AccountsDatabase& database, std::vector<NamedSource> sources)
      : database_(database), sources_(std::move(sources)) {}

  [[nodiscard]] const std::vector<NamedSource>& get_sources() const { return sources_; }
  [[nodiscard]] Source* find_source(std::string_view name) const;

  // Finds disabled users too.
  [[nodiscard]] std::variant<ResolvedUser, Denied> resolve_name(std::string_view name) const;

  // Whether `record` reserves its name against all other sources.
  [[nodiscard]] bool owns_name(const UserRecord& record) const;

  // Assigns the name to the source of `login` and records the login, unless the name is taken or
  // the user has been disabled since the lookup. Call it in a transaction.
  std::optional<Denied> claim_name(const UserTable& table, UserRecord login) const;

 private:
  [[nodiscard]] std::variant<ResolvedUser, Denied> resolve_as_typed(std::string_view name) const;

  AccountsDatabase& database_;
  std::vector<NamedSource> sources_;
};

// Looks up `name` in `source`, and normalizes the identity to the form that sessions store.
[[nodiscard]] std::optional<SourceUser> query_user_source(Source& source,
                                                          std::string_view source_name,
                                                          std::string_view name);

}  // namespace sessiongate
