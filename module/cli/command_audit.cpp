#include "module/cli/command_audit.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "module/base/redact.h"
#include "module/cli/signal_watcher.h"
#include "module/config/gate_config.h"

namespace sessiongate {
namespace {

// `doctor` records its own session.
constexpr auto kUnaudited =
    std::to_array<std::string_view>({"check", "doctor", "list", "serve", "status"});

// Used if [audit] has no `file`, because a command cannot write to the gate's log. Relative to the
// config file.
constexpr std::string_view kDefaultFile = "commands.log";

// The result of a command that a signal ended, before or after its change.
constexpr std::string_view kInterrupted = "interrupted";

// A longer value may be a cookie that redact_secrets() does not recognize.
constexpr std::size_t kMaxValueSize = 64;

bool is_known_user(const std::string& config_path, const std::string& name) {
  try {
    return std::holds_alternative<Identity>(
        GateConfig::load(config_path).directory->identify_user(name));
  } catch (const std::exception&) {
    return false;
  }
}

// The ID or the unknown user name that made a command fail may be a password in the wrong position.
bool may_be_password(const Arguments& arguments, const Parameter& parameter,
                     const std::string& value) {
  if (parameter.name == "ID") return true;
  return (parameter.name == "NAME" || parameter.name == "--user") &&
         !is_known_user(arguments.config_path, value);
}

std::string format_command_line(const std::string& command_path, const Command& command,
                                const Arguments& arguments, bool failed) {
  std::string line = command_path;
  for (const Parameter& parameter : command.parameters) {
    // Each lookup can take a source's timeout, so a list of names is redacted entirely.
    const std::vector<std::string>& values = arguments.get_values(parameter.name);
    const bool is_name_list = parameter.name == "NAME" && values.size() > 1;
    for (const std::string& value : values) {
      if (parameter.name.starts_with('-')) line += ' ' + parameter.name;
      if (parameter.kind == Parameter::kFlag) continue;
      const bool is_redacted =
          value.size() > kMaxValueSize ||
          (failed && (is_name_list || may_be_password(arguments, parameter, value)));
      line += ' ' + (is_redacted ? std::string(kRedacted) : value);
    }
  }
  return line;
}

}  // namespace

CommandAudit::CommandAudit(const std::string& config_path) {
  ConfigFile file(config_path);
  settings_ = audit::Settings::read(file.get_root().get_table("audit"));
  if (settings_.file.empty()) settings_.file = file.get_root().resolve_path(kDefaultFile);
}

void CommandAudit::record_event(std::string_view event, audit::Details details) const {
  const std::string uid = std::to_string(getuid());
  const char* sudo_user = secure_getenv("SUDO_USER");
  details.emplace_back("uid", uid);
  details.emplace_back("sudo_user", sudo_user == nullptr ? "" : sudo_user);
  audit::record_event_sync(settings_, event, details);
}

void run_audited(const std::string& command_path, const Command& command,
                 const Arguments& arguments) {
  if (!command.reads_config || std::ranges::count(kUnaudited, command.name) > 0) {
    command.run(arguments);
    return;
  }
  // SIGPIPE must not terminate the process between a change and its audit event.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const CommandAudit command_audit(arguments.config_path);
  std::mutex mutex;
  bool is_recorded = false;
  const auto record_result = [&](std::string_view result) {
    const std::scoped_lock lock(mutex);
    if (std::exchange(is_recorded, true)) return;
    const bool failed = result == audit::kFailed || result == kInterrupted;
    const std::string line = format_command_line(command_path, command, arguments, failed);
    command_audit.record_event("command", {{"command", line}, {"result", result}});
  };
  const SignalWatcher watcher([&] { record_result(kInterrupted); });
  try {
    command.run(arguments);
  } catch (const CommandUnconfirmed&) {
    record_result(audit::kUnconfirmed);
    throw;
  } catch (const std::exception&) {
    record_result(audit::kFailed);
    throw;
  }
  record_result(audit::kDone);
}

}  // namespace sessiongate
