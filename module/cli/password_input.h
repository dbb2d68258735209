#pragma once

#include <string>
#include <string_view>

#include "module/cli/command.h"
#include "sessiongate/session.h"

namespace sessiongate {

inline const Parameter kPasswordStdinFlag = {"--password-stdin", Parameter::kFlag,
                                             "Read the password from standard input"};

// Reads the password from stdin with kPasswordStdinFlag, otherwise prompts twice at the terminal
// without echo. Throws if it violates the password policy for `owner`.
[[nodiscard]] std::string read_new_password(const Arguments& arguments, const Identity& owner,
                                            std::string_view site_title);

}  // namespace sessiongate
