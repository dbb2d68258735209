#include "module/accounts/sources/sql_source.h"

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "module/authn/password/password_hash.h"
#include "module/clients/sql/database.h"

namespace sessiongate {
namespace {

enum Column : std::uint8_t { kUser, kHash, kName, kEmail, kColumnCount };

DatabaseSettings read_database(const ConfigTable& section) {
  DatabaseSettings settings =
      DatabaseSettings::read(section, section.get_string("database").value_or(""));
  settings.read_only = true;
  return settings;
}

std::string read_query(const ConfigTable& section, std::string_view key, std::string_view example) {
  std::string query = section.get_string(key).value_or("");
  if (query.find(":user") == std::string::npos || query.find("':user'") != std::string::npos) {
    section.add_error(key, "must be a query with :user, unquoted, such as " + std::string(example));
  }
  return query;
}

class SqlSource : public Source {
 public:
  explicit SqlSource(const ConfigTable& section)
      : database_(read_database(section)),
        user_query_(read_query(section, "user_query",
                               "SELECT login, hash, name, email FROM users WHERE login = :user")) {
    if (!section.has_key("groups_query")) return;
    groups_query_ =
        read_query(section, "groups_query", "SELECT role FROM roles WHERE login = :user");
  }

  std::optional<SourceUser> find_user(std::string_view name) override {
    std::optional<SourceUser> user;
    database_.use_connection([&](SqlConnection& connection) {
      user = select_user(name, query_candidates(connection, std::string(name)));
      if (!user && make_username_key(name) != name) {
        user = select_user(name, query_candidates(connection, make_username_key(name)));
      }
      if (user) user->identity.groups = query_groups(connection, user->identity.user);
    });
    return user;
  }

  [[nodiscard]] bool is_remote() const override { return true; }

  std::vector<std::string> check_health() override {
    database_.use_connection([&](SqlConnection& connection) {
      std::ignore = query_candidates(connection, kProbeName);
      std::ignore = query_groups(connection, kProbeName);
    });
    return {};
  }

 private:
  std::vector<UserCandidate> query_candidates(SqlConnection& connection,
                                              const std::string& name) const {
    std::vector<UserCandidate> candidates;
    std::vector<SqlRow> rows = connection.select_rows(user_query_, {{"user", name}});
    for (SqlRow& row : rows) {
      if (row.size() <= kHash || row.size() > kColumnCount) {
        throw SourceDown(
            "user_query must return the name and the password hash, and may add the "
            "display name and the e-mail address");
      }
      row.resize(kColumnCount);
      const auto get_text = [&](Column column) { return std::string(trim(row[column])); };
      const SourceUser user{
          {.user = get_text(kUser), .name = get_text(kName), .email = get_text(kEmail)},
          get_text(kHash),
          is_locked(get_text(kHash))};
      candidates.push_back({user, {row[kUser]}, {row[kEmail]}});
    }
    return candidates;
  }

  std::vector<std::string> query_groups(SqlConnection& connection, const std::string& user) const {
    std::vector<std::string> groups;
    if (groups_query_.empty()) return groups;
    const std::vector<SqlRow> rows = connection.select_rows(groups_query_, {{"user", user}});
    for (const SqlRow& row : rows) {
      if (!trim(row.at(0)).empty()) groups.emplace_back(trim(row.at(0)));
    }
    return groups;
  }

  Database database_;
  std::string user_query_;
  std::string groups_query_;
};

}  // namespace

std::unique_ptr<Source> make_sql_source(const ConfigTable& section) {
  return std::make_unique<SqlSource>(section);
}

}  // namespace sessiongate
