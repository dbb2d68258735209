#include "module/clients/sql/database_settings.h"

#include <fmt/core.h>

#include "module/clients/server_url.h"
#include "module/clients/timeout_executor.h"

namespace sessiongate {

DatabaseSettings DatabaseSettings::read(const ConfigTable& section, std::string_view url) {
  constexpr std::string_view kSqlite = "sqlite:";
  DatabaseSettings settings;
  settings.timeout = read_timeout(section);
  if (url.starts_with(kSqlite) && url != kSqlite) {
    settings.name = section.resolve_path(url.substr(kSqlite.size()));
    return settings;
  }

  const ServerUrl server = ServerUrl::parse(url).value_or(ServerUrl{});
  const bool mysql = server.scheme == "mysql" || server.scheme == "mariadb";
  const bool postgresql = server.scheme == "postgresql" || server.scheme == "postgres";
  if ((!mysql && !postgresql) || server.path.empty()) {
    // The value is not shown, since it may hold a password.
    section.add_error("database",
                      "must be sqlite:FILE, mysql://USER:PASSWORD@HOST:PORT/NAME or "
                      "postgresql://USER:PASSWORD@HOST:PORT/NAME, with no ?options; write @ / ? # "
                      "in a password as %40 %2F %3F %23, or use password_file");
  }
  settings.dialect = mysql ? Dialect::kMysql : Dialect::kPostgresql;
  settings.name = server.path;
  settings.host = server.host;
  settings.port = server.port;
  if (settings.port == 0) settings.port = mysql ? 3306 : 5432;
  settings.user = server.user;
  settings.password = section.get_secret("password").value_or(server.password);
  settings.tls = read_tls(section, server);
  settings.ca_file = read_ca_file(section);
  return settings;
}

std::string DatabaseSettings::get_label() const {
  if (dialect == Dialect::kSqlite) return "database " + name;
  return fmt::format("database {} on {}:{}", name, host, port);
}

}  // namespace sessiongate
