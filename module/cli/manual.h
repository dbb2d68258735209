#pragma once

#include <string>
#include <vector>

#include "module/cli/command.h"

// Documentation and shell completion generated from the command table, so that they always match
// it.
namespace sessiongate {

[[nodiscard]] std::string render_man_page(const std::vector<Command>& commands);
[[nodiscard]] std::string render_markdown_page(const std::vector<Command>& commands);
[[nodiscard]] std::string render_bash_completion(const std::vector<Command>& commands);

}  // namespace sessiongate
