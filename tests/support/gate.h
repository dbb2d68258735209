#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/message.h"
#include "tests/support/network.h"
#include "tests/support/process.h"

namespace sessiongate::test {

// Every Gate has these users in an htpasswd file with a fast hash, all with kPassword: ann (in the
// groups staff and ops), bob (in none) and cy (in staff).
inline constexpr const char* kPassword = "correct horse battery";

// TOML lines, grouped by the table that they are inserted into.
struct GateConfig {
  std::vector<std::string> servers{};
  std::string top{};
  std::string store{};
  std::string session{};
  std::string cookie = "secure = false";
  std::string accounts{};
  // Complete tables, added to the two default apps: "wiki" allows any logged-in user, and "staff"
  // allows that group.
  std::string tables{};
  // Longer than a stall on a loaded machine, and shorter than the web servers' 5 s timeout.
  std::string store_timeout = "4s";
  bool fixed_key = false;  // See make_fixed_key_file().
};

// The real sessiongate executable, with its files in a temporary directory. start() runs the
// server.
class Gate {
 public:
  explicit Gate(GateConfig config);
  // Prints the log if the test has failed.
  ~Gate();
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  // Starts another gate with the same config, key and users.
  [[nodiscard]] std::unique_ptr<Gate> start_peer() const;

  void start();
  // Sends SIGTERM. Returns the exit status.
  int stop() { return get_process().stop(); }
  [[nodiscard]] Process& get_process();

  // Rewrites the config file.
  void configure(GateConfig config);
  // Rewrites the config file, sends SIGHUP, and waits until the gate has reloaded.
  void reload(GateConfig config);
  [[nodiscard]] const GateConfig& get_config() const { return config_; }
  [[nodiscard]] const std::string& get_config_path() const { return config_path_; }
  // Holds the config, sessiongate.key, accounts.db, users.htpasswd and groups.
  [[nodiscard]] TempDir& get_directory() const { return *directory_; }

  [[nodiscard]] const std::string& get_socket_path() const { return socket_path_; }
  // "unix:PATH"
  [[nodiscard]] std::string get_unix_address() const { return "unix:" + socket_path_; }
  // "127.0.0.1:PORT"
  [[nodiscard]] std::string get_tcp_address() const { return make_loopback_address(port_); }
  // Returns the gate's stdout and stderr, including those of earlier runs.
  [[nodiscard]] std::string get_log() const;

  // sessiongate -c CONFIG ARGUMENTS...
  [[nodiscard]] ProcessResult run_command(const CommandLine& arguments,
                                          const std::string& input = {}) const;
  // Throws if the command fails. Returns its output.
  std::string run_command_checked(const CommandLine& arguments, const std::string& input = {});
  // Creates an account with kPassword. `options` are passed to `user add`.
  void add_account(const std::string& name, const CommandLine& options = {});
  // Appends `count` users, starting with make_user_name(0), to the htpasswd file. Returns their
  // names.
  std::vector<std::string> add_numbered_users(std::size_t count);
  // Starts a session without a login. Returns the cookie's "name=value".
  [[nodiscard]] std::string create_session(const std::string& user);
  [[nodiscard]] std::vector<std::string> create_sessions(const std::vector<std::string>& users);

  // These send FastCGI requests as nginx does, without a web server. authorize() gets 204 or 401.
  [[nodiscard]] Response post(const std::string& page, const Fields& form,
                              const std::string& cookie = {}) const;
  [[nodiscard]] Response authorize(const std::string& app, const std::string& cookie) const;

 private:
  Gate(GateConfig config, std::shared_ptr<TempDir> directory);
  [[nodiscard]] Response send_fastcgi(const std::string& request) const;
  [[nodiscard]] CommandLine make_command_line(const CommandLine& arguments) const;

  GateConfig config_;
  std::shared_ptr<TempDir> directory_;
  int port_ = allocate_port();
  std::string socket_path_;
  std::string config_path_;
  std::string previous_log_;
  std::unique_ptr<Process> process_;
};

// Returns a constant key file, so that the same names share a throttle bucket in every run.
[[nodiscard]] std::string make_fixed_key_file();

[[nodiscard]] std::string make_user_name(std::size_t number);

// Returns the htpasswd line for `user`, with kPassword.
[[nodiscard]] std::string make_htpasswd_line(const std::string& user);

}  // namespace sessiongate::test
