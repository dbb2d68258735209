#pragma once

#include <string>
#include <string_view>

namespace sessiongate {

// Atomically replaces the content of `path`, also across a crash. Preserves its owner, mode and
// ACL, and any symbolic link to it. Throws std::system_error.
void replace_file(const std::string& path, std::string_view content);

}  // namespace sessiongate
