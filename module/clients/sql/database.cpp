#include "module/clients/sql/database.h"

namespace sessiongate {
namespace {

// A connection to a server that applies the timeout to every call.
class TimeoutConnection : public SqlConnection {
 public:
  TimeoutConnection(const DatabaseSettings& settings, const TimeoutExecutor& executor)
      : executor_(executor), inner_(executor.run([settings] {
          return settings.dialect == Dialect::kMysql ? connect_mysql(settings)
                                                     : connect_postgresql(settings);
        })) {}

  std::vector<SqlRow> select_rows(const std::string& sql, const SqlParameters& values) override {
    return executor_.run([inner = inner_, sql, values] { return inner->select_rows(sql, values); });
  }

  std::int64_t execute_statement(const std::string& sql, const SqlParameters& values) override {
    return executor_.run(
        [inner = inner_, sql, values] { return inner->execute_statement(sql, values); });
  }

 private:
  const TimeoutExecutor& executor_;
  std::shared_ptr<SqlConnection> inner_;
};

}  // namespace

Database::Database(DatabaseSettings settings, ConnectionCallback prepare)
    : settings_(std::move(settings)),
      prepare_(std::move(prepare)),
      executor_(settings_.get_label(), settings_.timeout) {}

void Database::use_connection(const ConnectionCallback& work) {
  std::unique_ptr<SqlConnection> connection = acquire_idle_connection();
  if (!connection) connection = connect();
  work(*connection);
  // SQLite connections are not pooled: opening is cheap, and picks up a file restored from a
  // backup.
  if (settings_.dialect != Dialect::kSqlite) idle_pool_.release(std::move(connection));
}

std::vector<SqlRow> Database::select_rows(const std::string& sql, const SqlParameters& values) {
  std::vector<SqlRow> rows;
  use_connection([&](SqlConnection& connection) { rows = connection.select_rows(sql, values); });
  return rows;
}

std::int64_t Database::execute_statement(const std::string& sql, const SqlParameters& values) {
  std::int64_t matched_count = 0;
  use_connection([&](SqlConnection& connection) {
    matched_count = connection.execute_statement(sql, values);
  });
  return matched_count;
}

std::unique_ptr<SqlConnection> Database::acquire_idle_connection() {
  std::unique_ptr<SqlConnection> connection = idle_pool_.acquire();
  if (!connection) return nullptr;
  try {
    // Probe the connection first, because a failed write cannot safely be retried.
    std::ignore = connection->select_rows("SELECT 1", {});
    return connection;
  } catch (const TimedOut&) {
    throw;
  } catch (const SourceDown&) {
    return nullptr;
  }
}

std::unique_ptr<SqlConnection> Database::connect() {
  std::unique_ptr<SqlConnection> connection =
      settings_.dialect == Dialect::kSqlite
          ? connect_sqlite(settings_)
          : std::make_unique<TimeoutConnection>(settings_, executor_);
  if (prepare_) prepare_(*connection);
  return connection;
}

}  // namespace sessiongate
