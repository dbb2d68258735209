#pragma once

#include <stdexcept>

#include "sessiongate/session.h"

namespace sessiongate {

// A file, database or directory server is unavailable. what() contains no secret.
class SourceDown : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Returns the result of `call`, or Unavailable if it throws SourceDown.
template <typename Result, typename Call>
[[nodiscard]] Result catch_source_down(Call call) {
  try {
    return call();
  } catch (const SourceDown& outage) {
    return Unavailable{outage.what()};
  }
}

}  // namespace sessiongate
