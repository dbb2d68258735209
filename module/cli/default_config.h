#pragma once

#include <filesystem>
#include <string>

#include "module/cli/command.h"

namespace sessiongate {

// Returns the config path for a command without -c. Throws UsageError if two different files exist:
// with the wrong one, `user disable` could succeed and leave the user logged in.
[[nodiscard]] inline std::string find_default_config(const std::string& local_path,
                                                     const std::string& system_path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::exists(local_path, error)) return system_path;
  if (fs::status(system_path, error).type() == fs::file_type::not_found ||
      fs::equivalent(local_path, system_path, error)) {
    return local_path;
  }
  throw UsageError("there is both " + local_path + " and " + system_path + "; name one with -c");
}

}  // namespace sessiongate
