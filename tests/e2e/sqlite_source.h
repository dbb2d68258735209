#pragma once

#include <string>

#include "tests/support/gate.h"

namespace sessiongate::test {

// An app's SQLite database, with the tables people(login, hash) and roles(login, role). Its
// comparisons are case-sensitive.
class SqliteSource {
 public:
  SqliteSource() {
    execute(
        "CREATE TABLE people (login TEXT, hash TEXT); CREATE TABLE roles (login TEXT, role TEXT)");
  }

  void execute(const std::string& statements) const {
    run_process_checked(
        {"sqlite3", "-bail", "-cmd", ".timeout 30000", directory_.get_path("app.db")},
        {.input = statements});
  }

  // Sets the password to kPassword.
  void add_user(const std::string& name) const {
    execute("INSERT INTO people VALUES ('" + name + "', '{PLAIN}" + kPassword + "')");
  }

  // The [[users]] section of a config.
  [[nodiscard]] std::string get_section() const {
    return "[[users]]\ntype = 'sql'\ndatabase = 'sqlite:" + directory_.get_path("app.db") + R"('
user_query = "SELECT login, hash FROM people WHERE login = :user"
groups_query = "SELECT role FROM roles WHERE login = :user"
)";
  }

 private:
  TempDir directory_;
};

}  // namespace sessiongate::test
