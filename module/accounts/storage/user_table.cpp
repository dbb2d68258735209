#include "module/accounts/storage/user_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "module/clients/source_error.h"

namespace sessiongate {
namespace {

constexpr std::string_view kColumns =
    "name, name_key, source, outside, subject, disabled, password_hash, display_name, email, "
    "group_names, attributes, last_login";

// Stored with the attributes, which needs no new schema version.
constexpr const char* kDenialAttribute = "sessiongate:denial_reason";

constexpr std::size_t kMysqlTextBytes = 65535;

// An identity contains no control characters, so tabs and newlines can delimit its attributes.
std::string format_attributes_column(const UserRecord& record) {
  auto attributes = record.identity.attributes;
  if (!record.denial_reason.empty()) attributes[kDenialAttribute] = record.denial_reason;
  std::string column;
  for (const auto& [name, value] : attributes) {
    column += fmt::format("{}\t{}\n", name, value);
  }
  return column;
}

UserRecord parse_user_row(const SqlRow& row) {
  UserRecord record{
      .identity = {.user = row.at(0), .name = row.at(7), .email = row.at(8), .source = row.at(2)},
      .is_external = row.at(3) != "0",
      .subject = row.at(4),
      .disabled = row.at(5) != "0",
      .password_hash = row.at(6),
      .last_login = parse_time_column(row.at(11))};
  for (std::string_view groups = row.at(9); !groups.empty();) {
    record.identity.groups.emplace_back(take_until(groups, ','));
  }
  for (std::string_view attributes = row.at(10); !attributes.empty();) {
    const std::string name(take_until(attributes, '\t'));
    record.identity.attributes[name] = take_until(attributes, '\n');
  }
  if (auto denial = record.identity.attributes.extract(kDenialAttribute)) {
    record.denial_reason = std::move(denial.mapped());
  }
  return record;
}

}  // namespace

std::vector<UserRecord> UserTable::select_records(std::string_view condition,
                                                  const SqlParameters& values) const {
  std::vector<UserRecord> records;
  for (const SqlRow& row : connection_.select_rows(
           fmt::format("SELECT {} FROM sessiongate_users WHERE {}", kColumns, condition), values)) {
    records.push_back(parse_user_row(row));
  }
  return records;
}

std::vector<UserRecord> UserTable::list_by_name_key(std::string_view name) const {
  return select_records("name_key = :name_key ORDER BY disabled DESC, source DESC",
                        {{"name_key", make_username_key(name)}});
}

std::optional<UserRecord> UserTable::find_user(std::string_view name) const {
  const std::vector<UserRecord> records = list_by_name_key(name);
  for (const UserRecord& record : records) {
    if (record.identity.user == trim(name)) return record;
  }
  if (records.empty()) return std::nullopt;
  return records.front();
}

std::optional<UserRecord> UserTable::find_exact_user(std::string_view name) const {
  std::optional<UserRecord> record = find_user(name);
  return record && record->identity.user == name ? record : std::nullopt;
}

bool UserTable::has_second_factor(const Identity& user) const {
  const std::vector<SqlRow> rows = connection_.select_rows(
      "SELECT name FROM sessiongate_second_factors WHERE name = :name AND source = :source",
      {{"name", user.user}, {"source", user.source}});
  return !rows.empty();
}

std::vector<std::string> UserTable::list_recent_users(const std::string& source,
                                                      std::size_t count) const {
  std::vector<std::string> names;
  const std::vector<SqlRow> rows = connection_.select_rows(
      fmt::format("SELECT name FROM sessiongate_users WHERE source = :source "
                  "ORDER BY last_login DESC LIMIT {}",
                  count),
      {{"source", source}});
  for (const SqlRow& row : rows) {
    names.push_back(row.at(0));
  }
  return names;
}

std::vector<UserRecord> UserTable::list_page(const std::string& after) const {
  return select_records("name > :after ORDER BY name LIMIT 100", {{"after", after}});
}

void UserTable::put_record(const UserRecord& record) const {
  const Identity& identity = record.identity;
  const std::string groups = join(identity.groups, ",");
  const std::string attributes = format_attributes_column(record);
  connection_.execute_statement("DELETE FROM sessiongate_users WHERE name = :name",
                                {{"name", identity.user}});
  connection_.execute_statement(
      fmt::format("INSERT INTO sessiongate_users ({}) VALUES (:name, :name_key, :source, :outside, "
                  ":subject, :disabled, :password_hash, :display_name, :email, :group_names, "
                  ":attributes, :last_login)",
                  kColumns),
      {{"name", identity.user},
       {"name_key", make_username_key(identity.user)},
       {"source", identity.source},
       {"outside", record.is_external ? "1" : "0"},
       {"subject", record.subject},
       {"disabled", record.disabled ? "1" : "0"},
       {"password_hash", record.password_hash},
       {"display_name", identity.name},
       {"email", identity.email},
       {"group_names", groups},
       {"attributes", attributes},
       {"last_login", format_time_column(record.last_login)}});
  // Outside strict mode, MySQL silently truncates a value whose column has not been widened.
  if (std::max(groups.size(), attributes.size()) <= kMysqlTextBytes) return;
  const std::optional<UserRecord> stored = find_exact_user(identity.user);
  if (!stored || stored->identity != identity) {
    throw SourceDown(
        fmt::format("the accounts database truncated the groups of {:?}", identity.user));
  }
}

void UserTable::erase_by_name_key(std::string_view name) const {
  for (const UserRecord& record : list_by_name_key(name)) erase_user(record.identity.user);
}

void UserTable::erase_user(const std::string& name) const {
  for (const std::string_view table : {"tokens", "second_factors", "users"}) {
    connection_.execute_statement(
        fmt::format("DELETE FROM sessiongate_{} WHERE name = :name", table), {{"name", name}});
  }
}

std::optional<UserRecord> find_record(AccountsDatabase& database, std::string_view name) {
  std::optional<UserRecord> record;
  database.use_connection(
      [&](SqlConnection& connection) { record = UserTable(connection).find_exact_user(name); });
  return record;
}

void update_record(AccountsDatabase& database, const std::string& name,
                   const std::function<void(UserRecord&)>& modify) {
  database.run_transaction([&](SqlConnection& connection) {
    const UserTable table(connection);
    UserRecord record = table.find_exact_user(name).value_or(UserRecord{{.user = name}});
    modify(record);
    table.put_record(record);
  });
}

void for_each_user(AccountsDatabase& database,
                   const std::function<void(const UserRecord&)>& visit) {
  for (std::string after;;) {
    std::vector<UserRecord> records;
    database.use_connection(
        [&](SqlConnection& connection) { records = UserTable(connection).list_page(after); });
    if (records.empty()) return;
    for (const UserRecord& record : records) visit(record);
    after = records.back().identity.user;
  }
}

}  // namespace sessiongate
