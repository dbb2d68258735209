#pragma once

#include <memory>

#include "lib/config/config_file.h"
#include "module/accounts/sources/source.h"

namespace sessiongate {

// type = "htpasswd": the password and group files of Apache and nginx.
[[nodiscard]] std::unique_ptr<Source> make_htpasswd_source(const ConfigTable& section);

}  // namespace sessiongate
