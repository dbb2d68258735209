#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "lib/config/config_file.h"

namespace sessiongate {

enum class Dialect : std::uint8_t { kSqlite, kMysql, kPostgresql };

struct DatabaseSettings {
  // Reads `database`, `password`, `tls`, `ca_file` and `timeout`, and records their validation
  // errors.
  static DatabaseSettings read(const ConfigTable& section, std::string_view url);

  // Returns a description for messages, without the password.
  [[nodiscard]] std::string get_label() const;

  Dialect dialect = Dialect::kSqlite;
  std::string name;  // For SQLite, the path.
  std::string host;  // Or the path of a socket.
  int port = 0;
  std::string user;
  std::string password;
  bool tls = true;  // Always with the server's certificate and name verified.
  std::string ca_file;
  std::chrono::seconds timeout{0};
  bool read_only = false;  // Prevents SQLite from creating the file.
};

}  // namespace sessiongate
