#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "module/clients/sql/database_settings.h"

namespace sessiongate {

// A marker file, outside the accounts database, which records that the database has been created.
// It distinguishes a lost database from one that was never created. Thread-safe.
class CreationMarker {
 public:
  CreationMarker(const DatabaseSettings& settings, const std::filesystem::path& config_directory);

  // Returns the paths at which the marker file exists.
  [[nodiscard]] std::vector<std::string> list_existing_paths() const;

  // Writes the marker file at each writable path: a service can often write only beside its SQLite
  // file, and an admin's command also beside the config file.
  void write() const;

 private:
  std::set<std::filesystem::path> paths_;
};

}  // namespace sessiongate
