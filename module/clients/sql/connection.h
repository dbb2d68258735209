#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "module/clients/sql/database_settings.h"

namespace sessiongate {

// All values are passed as text, which each database converts. NULL is read as an empty string.
using SqlRow = std::vector<std::string>;

// The values of a statement's :placeholders. They are bound, never interpolated.
using SqlParameters = std::map<std::string, std::string>;

// Not thread-safe. Calls throw SourceDown, whose message contains no bound value.
class SqlConnection {
 public:
  virtual ~SqlConnection() = default;

  [[nodiscard]] virtual std::vector<SqlRow> select_rows(const std::string& sql,
                                                        const SqlParameters& values) = 0;

  // Returns how many rows the statement matched.
  virtual std::int64_t execute_statement(const std::string& sql, const SqlParameters& values) = 0;
};

[[nodiscard]] std::unique_ptr<SqlConnection> connect_sqlite(const DatabaseSettings& settings);
[[nodiscard]] std::unique_ptr<SqlConnection> connect_postgresql(const DatabaseSettings& settings);
[[nodiscard]] std::unique_ptr<SqlConnection> connect_mysql(const DatabaseSettings& settings);

}  // namespace sessiongate
