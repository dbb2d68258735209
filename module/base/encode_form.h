#pragma once

#include <string>
#include <vector>

#include "lib/http/url.h"

namespace sessiongate {

// Encodes `fields` as application/x-www-form-urlencoded text, which Form parses.
[[nodiscard]] inline std::string encode_form(const std::vector<Form::Field>& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    text += (text.empty() ? "" : "&") + percent_encode(name) + '=' + percent_encode(value);
  }
  return text;
}

}  // namespace sessiongate
