#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/config/config_file.h"
#include "lib/http/url.h"

namespace sessiongate {

// Patterns such as "/admin/*" or "*?do=logout": a glob for the path, then required query fields.
// Matching allows false positives, so use it only to restrict access.
class UrlPatterns {
 public:
  UrlPatterns() = default;
  UrlPatterns(const ConfigTable& table, std::string_view key);

  [[nodiscard]] bool empty() const { return patterns_.empty(); }

  // `target` is the path and query as the client sent them.
  [[nodiscard]] bool matches(std::string_view target) const;

 private:
  struct Pattern {
    std::string path;
    Form query;
  };
  std::vector<Pattern> patterns_;
};

}  // namespace sessiongate
