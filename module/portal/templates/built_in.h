#pragma once

#include <map>
#include <string>
#include <string_view>

namespace sessiongate {

// The files of module/portal/templates/files, by name. The build generates the definition.
const std::map<std::string, std::string_view>& get_built_in_files();

}  // namespace sessiongate
