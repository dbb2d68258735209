#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/unique_fd.h"
#include "tests/support/wait.h"

namespace sessiongate::test {

using CommandLine = std::vector<std::string>;

[[nodiscard]] inline CommandLine operator+(CommandLine first, const CommandLine& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

struct LaunchOptions {
  std::string input{};
  std::vector<std::string> environment{};  // NAME=value, added to the test's environment.
  std::string directory{};                 // Working directory; inherited if empty.
};

// A program in its own process group. The group is killed when this object is destroyed or the test
// program exits for any reason. Programs are searched for on PATH and in the sbin directories.
class Process {
 public:
  explicit Process(const CommandLine& arguments, const LaunchOptions& options = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] int get_pid() const { return pid_; }
  [[nodiscard]] bool is_running();

  void signal(int number);
  // Signals the whole process group, as Ctrl-C does.
  void signal_group(int number) const;
  // SIGSTOP. Returns once it has taken effect.
  void pause();
  void resume() { signal(SIGCONT); }

  // Returns the exit status, or 128 plus the terminating signal. Throws after `timeout`.
  int wait(std::chrono::milliseconds timeout = kTestTimeout);
  int stop(int number = SIGTERM);

  // Polls `is_ready`. Throws, with the process's output, if it exits or is not ready in time.
  void wait_until_ready(const std::function<bool()>& is_ready);

  // These return the output so far.
  [[nodiscard]] std::string get_stdout() const;
  [[nodiscard]] std::string get_stderr() const;

 private:
  [[noreturn]] void throw_error(const std::string& what) const;

  std::string name_;
  UniqueFd output_;
  UniqueFd errors_;
  std::optional<UniqueFd> watchdog_pipe_;
  int group_ = 0;
  int pid_ = 0;
  std::optional<int> status_;
};

struct ProcessResult {
  int status = 0;
  std::string output;
  std::string errors;
};

// Runs a command and waits for it to exit.
[[nodiscard]] ProcessResult run_process(const CommandLine& arguments,
                                        const LaunchOptions& options = {});

// Runs a command and returns its stdout. Throws, with its output, if the exit status is not 0.
std::string run_process_checked(const CommandLine& arguments, const LaunchOptions& options = {});

}  // namespace sessiongate::test
