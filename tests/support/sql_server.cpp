#include "tests/support/sql_server.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>
#include <utility>

#include "tests/support/certificates.h"
#include "tests/support/message.h"

namespace sessiongate::test {
namespace {

// Neither server will run as root.
CommandLine make_unprivileged_prefix() {
  if (geteuid() != 0) return {};
  return {"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"};
}

CommandLine make_mariadb_options(const TempDir& directory) {
  return {"--no-defaults",
          "--datadir=" + directory.get_path("data"),
          "--innodb-log-file-size=4M",
          "--innodb-buffer-pool-size=16M",
          "--skip-name-resolve",
          "--tmpdir=" + directory.get_path()};
}

// Debian keeps the server's programs off the PATH.
CommandLine make_postgresql_command(const std::string& program) {
  for (const auto& version : std::filesystem::directory_iterator("/usr/lib/postgresql")) {
    const std::filesystem::path directory = version.path() / "bin";
    if (exists(directory / "initdb"))
      return make_unprivileged_prefix() + CommandLine{directory / program};
  }
  throw std::runtime_error("PostgreSQL is not installed");
}

}  // namespace

SqlServer::SqlServer(Dialect dialect)
    : mysql_(dialect == Dialect::kMysql),
      certificate_path_(write_certificate(directory_, "server")) {
  directory_.write("password", std::string(kSecret) + '\n');
  if (geteuid() == 0) run_process_checked({"chown", "-R", "nobody", directory_.get_path()});
  if (mysql_) {
    run_process_checked(make_unprivileged_prefix() + CommandLine{"mariadb-install-db"} +
                        make_mariadb_options(directory_) +
                        CommandLine{"--auth-root-authentication-method=normal", "--skip-test-db"});
  } else {
    run_process_checked(make_postgresql_command("initdb") +
                            CommandLine{"--no-sync", "--username=root", "--encoding=UTF8",
                                        "--no-locale", "--auth-local=trust",
                                        "--auth-host=scram-sha-256", directory_.get_path("data")},
                        {.directory = directory_.get_path()});
  }
  start();
  const std::string quoted = replace_all(kSecret, "'", "''");
  execute_sql(
      "", mysql_ ? fmt::format("GRANT ALL ON *.* TO gate IDENTIFIED BY '{}'",
                               replace_all(quoted, "\\", "\\\\"))
                 : fmt::format("CREATE USER gate PASSWORD '{}' IN ROLE pg_read_all_data", quoted));
}

SqlServer::~SqlServer() {
  try {
    stop();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
}

void SqlServer::start(Tls tls) {
  const std::string port = "--port=" + std::to_string(port_);
  const bool offered = tls == Tls::kOffered;
  const std::string key = directory_.get_path("server.key");
  if (mysql_) {
    process_.emplace(make_unprivileged_prefix() + CommandLine{"mariadbd"} +
                     make_mariadb_options(directory_) +
                     CommandLine{port, "--bind-address=127.0.0.1,127.0.0.2",
                                 "--socket=" + directory_.get_path("socket")} +
                     (offered ? CommandLine{"--ssl-cert=" + certificate_path_, "--ssl-key=" + key}
                              : CommandLine{"--skip-ssl"}));
  } else {
    process_.emplace(
        make_postgresql_command("postgres") +
            CommandLine{"-D", directory_.get_path("data"), port,
                        "--listen_addresses=127.0.0.1,127.0.0.2",
                        "--unix_socket_directories=" + directory_.get_path(), "--fsync=off",
                        "--shared_buffers=8MB", "--ssl_cert_file=" + certificate_path_,
                        "--ssl_key_file=" + key, offered ? "--ssl=on" : "--ssl=off"},
        LaunchOptions{.directory = directory_.get_path()});
  }
  process_->wait_until_ready([&] { return run_client("", "SELECT 1").status == 0; });
}

// Avoids SIGKILL, which would leak PostgreSQL's shared memory.
void SqlServer::stop() {
  if (!process_) return;
  resume();
  process_->stop(mysql_ ? SIGTERM : SIGINT);
  process_.reset();
}

// PostgreSQL has a process for each connection, outside its own process group.
void SqlServer::pause() {
  if (!mysql_) {
    for (const std::string& pid :
         split_lines(execute_sql("", "SELECT pid FROM pg_stat_activity WHERE usename = 'gate'"))) {
      paused_pids_.push_back(std::stoi(pid));
      kill(paused_pids_.back(), SIGSTOP);
    }
  }
  process_.value().pause();
}

void SqlServer::resume() {
  for (const int pid : std::exchange(paused_pids_, {})) kill(pid, SIGCONT);
  process_.value().resume();
}

std::string SqlServer::create_database() {
  const std::string name = fmt::format("db{}", ++database_count_);
  execute_sql("", "CREATE DATABASE " + name + (mysql_ ? " CHARACTER SET utf8mb4" : " OWNER gate"));
  return name;
}

std::string SqlServer::get_url(const std::string& database, const std::string& host) const {
  return fmt::format("{}://gate@{}:{}/{}", mysql_ ? "mysql" : "postgresql", host, port_, database);
}

std::string SqlServer::format_settings(const std::string& database, const std::string& host) const {
  return fmt::format("database = '{}'\npassword_file = '{}'\n", get_url(database, host),
                     directory_.get_path("password"));
}

ProcessResult SqlServer::run_client(const std::string& database,
                                    const std::string& statements) const {
  if (mysql_) {
    return run_process(
        {"mariadb", "--no-defaults", "--socket=" + directory_.get_path("socket"), "--user=root",
         "--default-character-set=utf8mb4", "-N", database.empty() ? "mysql" : database},
        {.input = statements});
  }
  return run_process(
      make_postgresql_command("psql") +
          CommandLine{"-XAtq", "--set=ON_ERROR_STOP=1", "--host=" + directory_.get_path(),
                      "--port=" + std::to_string(port_), "--username=root",
                      database.empty() ? "postgres" : database},
      {.input = statements, .directory = directory_.get_path()});
}

std::string SqlServer::execute_sql(const std::string& database, const std::string& statements) {
  const ProcessResult result = run_client(database, statements);
  if (result.status != 0) throw std::runtime_error(result.errors);
  return result.output;
}

}  // namespace sessiongate::test
