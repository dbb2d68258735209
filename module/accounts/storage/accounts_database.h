#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include "module/accounts/storage/creation_marker.h"
#include "module/clients/sql/database.h"

namespace sessiongate {

// The database of [accounts]. Its tables are created or migrated on first use. They are never
// created a second time, which would lose the disabled flags and the second factors.
class AccountsDatabase : public Database {
 public:
  // Reads [accounts], and records its validation errors.
  explicit AccountsDatabase(const ConfigTable& accounts);

  // Whether the database is an SQLite file that has never been created, and that its first use can
  // create.
  [[nodiscard]] bool is_pending_creation() const;

  // Runs `work` atomically. Transactions are serialized across all processes, so the rows that one
  // has read are still current when it writes.
  void run_transaction(const ConnectionCallback& work);

 private:
  // Only reads if the schema is current, so the database user needs no CREATE privilege.
  void prepare_schema(SqlConnection& connection);

  CreationMarker marker_;
  std::atomic<bool> schema_seen_ = false;  // Replaces the marker file where that is not writable.
};

// Times are stored as Unix time in seconds; 0 means unset.
using StoredTime = std::chrono::sys_seconds;
[[nodiscard]] StoredTime get_current_stored_time();
[[nodiscard]] std::string format_time_column(StoredTime time);
[[nodiscard]] StoredTime parse_time_column(const std::string& column);

}  // namespace sessiongate
