#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/crypto/keyring.h"
#include "lib/encoding/ids.h"
#include "lib/replication/node.h"
#include "sessiongate/options.h"

namespace sessiongate {

// The store's external dependencies, which tests can replace.
struct Environment {
  // Uses the key file, memcached and the system clock. Throws ConfigError if `options` are invalid.
  [[nodiscard]] static Environment make_production(const Options& options);

  Keyring keys;
  Nodes nodes;
  Clock* clock = &Clock::get_system_clock();
  std::function<SessionId()> generate_id = generate_session_id;
};

// Returns the validation error of `servers` with its remedy, worded to follow the setting's name.
[[nodiscard]] std::optional<std::string> validate_servers(const std::vector<std::string>& servers);

}  // namespace sessiongate
