#pragma once

#include <optional>
#include <string>
#include <vector>

#include "module/clients/sql/database_settings.h"
#include "tests/support/files.h"
#include "tests/support/network.h"
#include "tests/support/process.h"

namespace sessiongate::test {

// A real MariaDB or PostgreSQL, running from construction on. It listens on 127.0.0.1 and
// 127.0.0.2, and offers TLS with a certificate for the first.
class SqlServer {
 public:
  static constexpr const char* kSecret = "p@ss w'rd\\/";  // Of the user "gate".

  explicit SqlServer(Dialect dialect);
  ~SqlServer();
  SqlServer(const SqlServer&) = delete;
  SqlServer& operator=(const SqlServer&) = delete;

  // Creates an empty database and returns its name.
  std::string create_database();
  // The URL contains no password.
  [[nodiscard]] std::string get_url(const std::string& database,
                                    const std::string& host = "127.0.0.1") const;
  // The lines `database` and `password_file` of a config.
  [[nodiscard]] std::string format_settings(const std::string& database,
                                            const std::string& host = "127.0.0.1") const;
  [[nodiscard]] const std::string& get_certificate_path() const { return certificate_path_; }

  // Runs statements as the administrator, and returns what they print.
  std::string execute_sql(const std::string& database, const std::string& statements);

  enum class Tls : unsigned char { kOffered, kOff };
  void start(Tls tls = Tls::kOffered);
  void stop();
  // While paused, it accepts connections and never responds.
  void pause();
  void resume();

 private:
  [[nodiscard]] ProcessResult run_client(const std::string& database,
                                         const std::string& statements) const;

  bool mysql_;
  TempDir directory_;
  std::string certificate_path_;
  int port_ = allocate_port();
  int database_count_ = 0;
  std::optional<Process> process_;
  std::vector<int> paused_pids_;
};

}  // namespace sessiongate::test
