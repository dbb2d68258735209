#pragma once

#include <chrono>
#include <string>

#include "lib/crypto/keyring.h"
#include "lib/http/url.h"
#include "sessiongate/options.h"

namespace sessiongate {

// The identity and settings of one process, for comparison with others. Contains no secrets.
struct InstanceInfo {
  [[nodiscard]] static InstanceInfo describe_this_process(const Options& options,
                                                          const Keyring& keys);
  [[nodiscard]] static InstanceInfo decode(const Form& form);

  // Returns the fields form-encoded, without `clock_offset`.
  [[nodiscard]] std::string encode() const;

  std::string id;    // Random, constant for the process lifetime.
  std::string name;  // For display: the host name and PID.

  // Processes that share sessions must agree on these.
  std::string keys;
  std::string nodes;
  std::string key_namespace;
  std::string cookie;

  std::chrono::seconds clock_offset{0};  // Positive if ahead of the reader's clock.
};

// Returns the integer in the field `name`, or 0.
[[nodiscard]] std::int64_t parse_number_field(const Form& form, std::string_view name);

}  // namespace sessiongate
