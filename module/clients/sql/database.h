#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "module/clients/idle_connections.h"
#include "module/clients/sql/connection.h"
#include "module/clients/timeout_executor.h"

namespace sessiongate {

// Connection pool of one database. Each call on a connection is bounded by
// `DatabaseSettings::timeout`. Thread-safe. Calls throw SourceDown.
class Database {
 public:
  using ConnectionCallback = std::function<void(SqlConnection&)>;

  // Connects on first use. `prepare` is run on every new connection.
  explicit Database(DatabaseSettings settings, ConnectionCallback prepare = {});

  [[nodiscard]] const DatabaseSettings& get_settings() const { return settings_; }

  // If `work` throws, the connection is closed, which rolls back an open transaction.
  void use_connection(const ConnectionCallback& work);

  [[nodiscard]] std::vector<SqlRow> select_rows(const std::string& sql,
                                                const SqlParameters& values = {});
  std::int64_t execute_statement(const std::string& sql, const SqlParameters& values);

 private:
  std::unique_ptr<SqlConnection> acquire_idle_connection();
  std::unique_ptr<SqlConnection> connect();

  DatabaseSettings settings_;
  ConnectionCallback prepare_;
  TimeoutExecutor executor_;
  IdleConnectionPool<SqlConnection> idle_pool_;
};

}  // namespace sessiongate
