#pragma once

#include "lib/config/config_file.h"
#include "sessiongate/options.h"

namespace sessiongate {

// Reads key_file, [store], [session] and [cookie], and records validation errors in `root`.
[[nodiscard]] Options read_options(const ConfigTable& root);

}  // namespace sessiongate
