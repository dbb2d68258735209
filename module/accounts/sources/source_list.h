#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/config/config_file.h"
#include "module/accounts/sources/source.h"

namespace sessiongate {

struct NamedSource {
  std::string name;  // Its users' Identity::source.
  std::unique_ptr<Source> source;
  // Set if the source may have open registration. See ReservedNames.
  std::optional<std::vector<std::string>> trusted_names;
};

// Reads every [[users]], and records their validation errors.
[[nodiscard]] std::vector<NamedSource> read_sources(const ConfigTable& root);

}  // namespace sessiongate
