#pragma once

#include <string>

namespace sessiongate {

// Returns the contents of `path`. Throws ConfigError, naming the file and the cause, on failure.
[[nodiscard]] std::string read_binary_file(const std::string& path);

// Like read_binary_file(), but strips a byte-order mark and converts CR-only line endings to LF.
// Also throws if the file is UTF-16.
[[nodiscard]] std::string read_text_file(const std::string& path);

}  // namespace sessiongate
