#include <fmt/core.h>

#include "module/cli/commands.h"
#include "module/cli/manual.h"

namespace sessiongate {

Command make_manual_command(CommandTable table) {
  return {
      .name = "manual",
      .help = "Print the man page.",
      .parameters = {{"--markdown", Parameter::kFlag, "Print the commands as Markdown instead"}},
      .run =
          [table](const Arguments& arguments) {
            fmt::print("{}", (arguments.has_value("--markdown") ? render_markdown_page
                                                                : render_man_page)(table()));
          },
      .reads_config = false};
}

Command make_completion_command(CommandTable table) {
  return {.name = "completion",
          .help = "Print the completion script for bash.",
          .run = [table](const Arguments&) { fmt::print("{}", render_bash_completion(table())); },
          .reads_config = false};
}

}  // namespace sessiongate
