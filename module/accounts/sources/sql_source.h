#pragma once

#include <memory>

#include "lib/config/config_file.h"
#include "module/accounts/sources/source.h"

namespace sessiongate {

// type = "sql": an app's own user table, read with the admin's queries.
[[nodiscard]] std::unique_ptr<Source> make_sql_source(const ConfigTable& section);

}  // namespace sessiongate
