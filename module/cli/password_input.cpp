#include "module/cli/password_input.h"

#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>

#include "module/authn/password/password_rules.h"

namespace sessiongate {
namespace {

termios saved_terminal_mode;  // Global, for the signal handler.

void restore_echo() { tcsetattr(STDIN_FILENO, TCSANOW, &saved_terminal_mode); }

void disable_echo() {
  tcgetattr(STDIN_FILENO, &saved_terminal_mode);
  for (const int signal_number : {SIGINT, SIGQUIT, SIGTERM}) {
    std::ignore = std::signal(signal_number, [](int number) {
      restore_echo();
      std::ignore = std::signal(number, SIG_DFL);
      std::ignore = std::raise(number);
    });
  }
  termios no_echo_mode = saved_terminal_mode;
  no_echo_mode.c_lflag = (no_echo_mode.c_lflag & ~tcflag_t{ECHO}) | ECHONL;
  tcsetattr(STDIN_FILENO, TCSANOW, &no_echo_mode);
}

// Keeps spaces, which are part of the password. Strips a UTF-8 BOM and the line ending.
std::string read_line() {
  std::array<char, 2 * kMaxPasswordBytes> buffer{};
  std::cin.getline(buffer.data(), buffer.size());
  std::string line(buffer.data(), std::cin.gcount() - (std::cin.good() ? 1 : 0));
  if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::string prompt_password(std::string_view prompt) {
  disable_echo();
  std::cerr << prompt;
  std::string line = read_line();
  restore_echo();
  return line;
}

}  // namespace

std::string read_new_password(const Arguments& arguments, const Identity& owner,
                              std::string_view site_title) {
  const bool is_terminal = isatty(STDIN_FILENO) != 0;
  const bool use_stdin = arguments.has_value(kPasswordStdinFlag.name);
  if (!is_terminal && !use_stdin) {
    throw UsageError("there is no terminal to ask for the password; use --password-stdin");
  }
  std::string password = is_terminal ? prompt_password("New password: ") : read_line();
  if (const auto error = validate_new_password(password, owner, site_title)) {
    throw CommandFailed(error->message);
  }
  if (!use_stdin && prompt_password("Once more: ") != password)
    throw CommandFailed("the two passwords differ");
  return password;
}

}  // namespace sessiongate
