#pragma once

#include "module/cli/command.h"

namespace sessiongate {

Command make_init_command();
Command make_check_command();
Command make_serve_command();
Command make_user_commands();
Command make_session_commands();
Command make_token_commands();
Command make_cluster_commands();
Command make_key_commands();
Command make_doctor_command();

using CommandTable = std::vector<Command> (*)();
Command make_manual_command(CommandTable table);
Command make_completion_command(CommandTable table);

}  // namespace sessiongate
