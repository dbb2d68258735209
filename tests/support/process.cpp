#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <stdexcept>

#include "tests/support/files.h"

namespace sessiongate::test {
namespace {

// The process group's leader. Kills the group at EOF on its stdin, a pipe that only the test holds
// open. PR_SET_PDEATHSIG is insufficient: it misses grandchildren, and servers that change their
// user.
constexpr const char* kWatchdog = "trap '' HUP INT TERM USR1 WINCH; read -r _; kill -KILL 0";

constexpr const char* kExecWithSbinPath = R"(PATH=$PATH:/usr/sbin:/sbin; exec env "$@")";

UniqueFd create_memory_file() {
  UniqueFd file(check_syscall(memfd_create("process", MFD_CLOEXEC), "memfd_create"));
  check_syscall(fcntl(file.get(), F_SETFL, O_APPEND), "fcntl");
  return file;
}

std::string read_memory_file(const UniqueFd& file) {
  return read_file("/proc/self/fd/" + std::to_string(file.get()));
}

// `streams` become the child's stdin, stdout and stderr. A `group` of 0 creates a new process
// group.
int spawn_process(CommandLine arguments, const std::array<int, 3>& streams, int group) {
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int stream : streams) posix_spawn_file_actions_adddup2(&actions, stream, target++);
  posix_spawn_file_actions_addclosefrom_np(&actions, target);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setpgroup(&attributes, group);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "posix_spawn");
  return pid;
}

}  // namespace

Process::Process(const CommandLine& arguments, const LaunchOptions& options)
    : name_(arguments.at(0)), output_(create_memory_file()), errors_(create_memory_file()) {
  std::array<int, 2> pipe_fds{};
  check_syscall(pipe2(pipe_fds.data(), O_CLOEXEC), "pipe2");
  const UniqueFd watchdog_input(pipe_fds[0]);
  watchdog_pipe_.emplace(pipe_fds[1]);
  group_ = spawn_process({"/bin/sh", "-c", kWatchdog},
                         {watchdog_input.get(), errors_.get(), errors_.get()}, 0);

  const UniqueFd input = create_memory_file();
  check_syscall(
      static_cast<int>(pwrite(input.get(), options.input.data(), options.input.size(), 0)),
      "pwrite");
  CommandLine command{"/bin/sh", "-c", kExecWithSbinPath, "sh"};
  if (!options.directory.empty()) command.push_back("--chdir=" + options.directory);
  pid_ = spawn_process(command + options.environment + arguments,
                       {input.get(), output_.get(), errors_.get()}, group_);
}

Process::~Process() {
  signal_group(SIGKILL);
  if (!status_) {
    kill(pid_, SIGKILL);  // In case it left the group.
    waitpid(pid_, nullptr, 0);
  }
  waitpid(group_, nullptr, 0);
}

bool Process::is_running() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

void Process::signal(int number) {
  if (is_running()) kill(pid_, number);
}

void Process::signal_group(int number) const { kill(-group_, number); }

void Process::pause() {
  if (!is_running()) throw_error("has ended");
  kill(pid_, SIGSTOP);
  siginfo_t info{};
  check_syscall(waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WEXITED | WNOWAIT),
                "waitid");
}

int Process::wait(std::chrono::milliseconds timeout) {
  if (!wait_until([this] { return !is_running(); }, timeout) || !status_)
    throw_error("did not end");
  return *status_;
}

int Process::stop(int number) {
  signal(number);
  resume();
  return wait();
}

void Process::wait_until_ready(const std::function<bool()>& is_ready) {
  if (!wait_until([&] { return !is_running() || is_ready(); })) throw_error("did not get ready");
  if (!is_running()) throw_error("ended with status " + std::to_string(wait()));
}

std::string Process::get_stdout() const { return read_memory_file(output_); }

std::string Process::get_stderr() const { return read_memory_file(errors_); }

void Process::throw_error(const std::string& what) const {
  throw std::runtime_error(name_ + " " + what + ":\n" + get_stdout() + get_stderr());
}

ProcessResult run_process(const CommandLine& arguments, const LaunchOptions& options) {
  Process process(arguments, options);
  const int status = process.wait();
  return {.status = status, .output = process.get_stdout(), .errors = process.get_stderr()};
}

std::string run_process_checked(const CommandLine& arguments, const LaunchOptions& options) {
  const ProcessResult result = run_process(arguments, options);
  if (result.status == 0) return result.output;
  std::string command;
  for (const std::string& argument : arguments) command += argument + " ";
  throw std::runtime_error(command + "ended with status " + std::to_string(result.status) + ":\n" +
                           result.output + result.errors);
}

}  // namespace sessiongate::test
