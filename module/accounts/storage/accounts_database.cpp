#include "module/accounts/storage/accounts_database.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "lib/base/text.h"
#include "module/base/log.h"

namespace sessiongate {
namespace {

// The schema version is the number of these migrations that have run, so only append. MySQL commits
// each one immediately, so each must be idempotent. UNIQUE is the only index syntax that all three
// databases accept. {} is replaced by the table options.
constexpr std::array kMigrations = {
    R"(CREATE TABLE IF NOT EXISTS sessiongate_users (
         name VARCHAR(255) NOT NULL PRIMARY KEY,
         name_key VARCHAR(255) NOT NULL,
         source VARCHAR(255) NOT NULL,
         outside INTEGER NOT NULL,
         subject TEXT NOT NULL,
         disabled INTEGER NOT NULL,
         password_hash TEXT NOT NULL,
         display_name TEXT NOT NULL,
         email TEXT NOT NULL,
         group_names TEXT NOT NULL,
         attributes TEXT NOT NULL,
         last_login BIGINT NOT NULL,
         UNIQUE (name_key, name)) {})",
    R"(CREATE TABLE IF NOT EXISTS sessiongate_tokens (
         id VARCHAR(32) NOT NULL PRIMARY KEY,
         token_hash VARCHAR(255) NOT NULL,
         name VARCHAR(255) NOT NULL,
         source VARCHAR(255) NOT NULL,
         app TEXT NOT NULL,
         label TEXT NOT NULL,
         second_factor INTEGER NOT NULL,
         created BIGINT NOT NULL,
         expires BIGINT NOT NULL,
         UNIQUE (name, id)) {})",
    R"(CREATE TABLE IF NOT EXISTS sessiongate_second_factors (
         name VARCHAR(255) NOT NULL,
         source VARCHAR(255) NOT NULL,
         totp_seed TEXT NOT NULL,
         totp_step BIGINT NOT NULL,
         recovery_hashes TEXT NOT NULL,
         wrong_codes INTEGER NOT NULL,
         last_wrong_code BIGINT NOT NULL,
         PRIMARY KEY (name, source)) {})",
};

// Returns 0 if the table is empty, as it briefly is during the first start.
std::size_t read_schema_version(SqlConnection& connection) {
  const std::vector<SqlRow> rows =
      connection.select_rows("SELECT version FROM sessiongate_schema", {});
  return rows.empty() ? 0 : std::stoul(rows.front().at(0));
}

void lock_schema(SqlConnection& connection, const DatabaseSettings& settings) {
  switch (settings.dialect) {
    case Dialect::kSqlite:
      connection.execute_statement("BEGIN IMMEDIATE", {});
      break;
    case Dialect::kPostgresql:
      connection.execute_statement("BEGIN", {});
      connection.execute_statement("SET LOCAL client_min_messages = warning", {});
      connection.execute_statement("SELECT pg_advisory_xact_lock(hashtext('sessiongate_schema'))",
                                   {});
      break;
    case Dialect::kMysql:
      if (connection.select_rows("SELECT GET_LOCK('sessiongate_schema', 60)", {}).at(0).at(0) !=
          "1") {
        throw SourceDown(settings.get_label() + " is being upgraded by another gate");
      }
  }
}

void unlock_schema(SqlConnection& connection, const DatabaseSettings& settings) {
  const bool mysql = settings.dialect == Dialect::kMysql;
  connection.execute_statement(mysql ? "DO RELEASE_LOCK('sessiongate_schema')" : "COMMIT", {});
}

std::size_t migrate_schema(SqlConnection& connection, const DatabaseSettings& settings) {
  const bool mysql = settings.dialect == Dialect::kMysql;
  // Without a binary collation, MySQL compares "ann" and "Änn" as equal.
  const std::string options = mysql ? "ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_bin" : "";
  lock_schema(connection, settings);
  connection.execute_statement(
      "CREATE TABLE IF NOT EXISTS sessiongate_schema (version INTEGER NOT NULL PRIMARY KEY) " +
          options,
      {});
  std::size_t version = read_schema_version(connection);
  if (version == 0) {
    connection.execute_statement("DELETE FROM sessiongate_schema", {});
    connection.execute_statement("INSERT INTO sessiongate_schema (version) VALUES (0)", {});
  }
  while (version < kMigrations.size()) {
    connection.execute_statement(fmt::format(fmt::runtime(kMigrations.at(version)), options), {});
    connection.execute_statement(
        fmt::format("UPDATE sessiongate_schema SET version = {}", ++version), {});
  }
  unlock_schema(connection, settings);
  return version;
}

bool has_narrow_columns(SqlConnection& connection) {
  const std::vector<SqlRow> columns = connection.select_rows(
      "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND "
      "table_name = 'sessiongate_users' AND column_name = 'group_names' AND data_type = 'text'",
      {});
  return !columns.empty();
}

// MySQL's TEXT holds only 64 KiB. This is not a migration: gates of the first release would reject
// a higher schema version during a rolling upgrade, and only users with that many groups need it.
void widen_mysql_columns(SqlConnection& connection, const DatabaseSettings& settings) {
  if (!has_narrow_columns(connection)) return;
  const std::string statement =
      "ALTER TABLE sessiongate_users MODIFY group_names MEDIUMTEXT NOT NULL, "
      "MODIFY attributes MEDIUMTEXT NOT NULL";
  // A second ALTER could deadlock with the transactions of the gate that ran the first.
  lock_schema(connection, settings);
  try {
    if (has_narrow_columns(connection)) connection.execute_statement(statement, {});
  } catch (const TimedOut&) {
    throw;
  } catch (const SourceDown& error) {
    log::warning("users with over 64 KiB of groups cannot log in until an admin runs `{}`: {}",
                 statement, error.what());
  }
  unlock_schema(connection, settings);
}

DatabaseSettings read_settings(const ConfigTable& accounts) {
  return DatabaseSettings::read(accounts,
                                accounts.get_string("database").value_or("sqlite:accounts.db"));
}

}  // namespace

AccountsDatabase::AccountsDatabase(const ConfigTable& accounts)
    : Database(read_settings(accounts),
               [this](SqlConnection& connection) { prepare_schema(connection); }),
      marker_(get_settings(), accounts.resolve_path(".")) {}

bool AccountsDatabase::is_pending_creation() const {
  const std::filesystem::path file = get_settings().name;
  return get_settings().dialect == Dialect::kSqlite && marker_.list_existing_paths().empty() &&
         eaccess(file.c_str(), F_OK) != 0 && eaccess(file.parent_path().c_str(), W_OK) == 0;
}

void AccountsDatabase::prepare_schema(SqlConnection& connection) {
  // Must precede reading the version: another gate may create the tables and the marker file in
  // between.
  const bool was_created_before = schema_seen_ || !marker_.list_existing_paths().empty();
  std::size_t version = 0;
  std::string cause;
  try {
    version = read_schema_version(connection);
  } catch (const TimedOut&) {
    throw;
  } catch (const SourceDown& outage) {
    // The table does not exist yet, or migrate_schema() will report the actual error.
    cause = fmt::format(" ({})", outage.what());
  }
  if (version == 0 && was_created_before) {
    const std::string marker_paths = join(marker_.list_existing_paths(), " and ");
    throw SourceDown(
        fmt::format("{} cannot be read or is empty, but an accounts database was in use before. "
                    "Restore that one or correct `database`; or, to forget all accounts, second "
                    "factors and who is disabled, {}restart the gate{}",
                    get_settings().get_label(),
                    marker_paths.empty() ? "" : "delete " + marker_paths + " and ", cause));
  }
  if (version < kMigrations.size()) version = migrate_schema(connection, get_settings());
  if (version > kMigrations.size()) {
    throw SourceDown(get_settings().get_label() +
                     " was made by a newer sessiongate; upgrade this one");
  }
  if (!schema_seen_ && get_settings().dialect == Dialect::kMysql)
    widen_mysql_columns(connection, get_settings());
  if (!schema_seen_.exchange(true)) marker_.write();
}

void AccountsDatabase::run_transaction(const ConnectionCallback& work) {
  use_connection([&](SqlConnection& connection) {
    connection.execute_statement("BEGIN", {});
    connection.execute_statement("UPDATE sessiongate_schema SET version = version",
                                 {});  // Takes the lock.
    work(connection);
    connection.execute_statement("COMMIT", {});
  });
}

StoredTime get_current_stored_time() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

std::string format_time_column(StoredTime time) {
  return std::to_string(time.time_since_epoch().count());
}

StoredTime parse_time_column(const std::string& column) {
  return StoredTime(std::chrono::seconds(std::stoll(column)));
}

}  // namespace sessiongate
