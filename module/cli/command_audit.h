#pragma once

#include <string>
#include <string_view>

#include "module/cli/command.h"
#include "module/observability/audit.h"

namespace sessiongate {

// Writes the audit events of one command.
class CommandAudit {
 public:
  // Reads [audit] from the config. Throws ConfigError if the file is unreadable or not TOML.
  explicit CommandAudit(const std::string& config_path);

  // Appends the caller's uid to `details`. If the write fails, prints the event as a warning.
  void record_event(std::string_view event, audit::Details details) const;

 private:
  audit::Settings settings_;
};

// Runs `command` and, unless it is read-only, records it in the audit file. `command_path` is the
// group name followed by the command name.
void run_audited(const std::string& command_path, const Command& command,
                 const Arguments& arguments);

}  // namespace sessiongate
