#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "module/accounts/source_names.h"
#include "module/accounts/storage/accounts_database.h"
#include "sessiongate/session.h"

namespace sessiongate {

inline constexpr std::string_view kRemovedAtSource = "removed_at_source";

// An account, or the record of a user of another source: which source owns the name, and the
// identity from the last lookup. If the source is empty, the name has no owner.
struct UserRecord {
  [[nodiscard]] bool is_account() const { return identity.source == kAccountsSource; }

  Identity identity;
  bool is_external = false;  // From allow_external_user(); the source cannot be queried.
  std::string subject = {};  // See UserDirectory::allow_external_user().
  bool disabled = false;
  std::string password_hash = {};
  StoredTime last_login = {};  // Accurate to one hour.
  // Why the source denied the user at the last lookup; empty if it did not. Tokens are denied while
  // it is set.
  std::string denial_reason = {};
};

// The table sessiongate_users, through one connection. Calls throw SourceDown.
class UserTable {
 public:
  explicit UserTable(SqlConnection& connection) : connection_(connection) {}

  // Returns the record named exactly `name`, or else one with the same make_username_key().
  [[nodiscard]] std::optional<UserRecord> find_user(std::string_view name) const;
  [[nodiscard]] std::optional<UserRecord> find_exact_user(std::string_view name) const;

  [[nodiscard]] bool has_second_factor(const Identity& user) const;

  // The names of the `count` users of `source` who logged in last.
  [[nodiscard]] std::vector<std::string> list_recent_users(const std::string& source,
                                                           std::size_t count) const;

  // Returns a page of the records whose names sort after `after`; empty after the last page.
  [[nodiscard]] std::vector<UserRecord> list_page(const std::string& after) const;

  // Call the following in a transaction, together with the read that they depend on.
  void put_record(const UserRecord& record) const;
  // Deletes all records with the same make_username_key() as `name`, with their tokens and second
  // factors.
  void erase_by_name_key(std::string_view name) const;
  void erase_user(const std::string& name) const;

 private:
  [[nodiscard]] std::vector<UserRecord> select_records(std::string_view condition,
                                                       const SqlParameters& values) const;
  [[nodiscard]] std::vector<UserRecord> list_by_name_key(std::string_view name) const;

  SqlConnection& connection_;
};

// Calls UserTable::find_exact_user() outside a transaction.
[[nodiscard]] std::optional<UserRecord> find_record(AccountsDatabase& database,
                                                    std::string_view name);

// Updates the record of `name` in a transaction. If there is none, `modify` receives a record with
// only the name set.
void update_record(AccountsDatabase& database, const std::string& name,
                   const std::function<void(UserRecord&)>& modify);

// Calls `visit` for each record, ordered by name. `visit` may use the database.
void for_each_user(AccountsDatabase& database, const std::function<void(const UserRecord&)>& visit);

}  // namespace sessiongate
