#include "lib/session/environment.h"

#include <set>

#include "lib/base/text.h"
#include "lib/memcached/memcached_node.h"

namespace sessiongate {
namespace {

bool are_limits_valid(const SessionLimits& limits) {
  const auto is_valid = [](std::chrono::seconds limit) {
    return limit >= std::chrono::seconds(1) && limit <= std::chrono::days(3660);
  };
  return is_valid(limits.idle_timeout) && is_valid(limits.max_lifetime);
}

std::vector<std::string> validate_store_options(const Options& options) {
  std::vector<std::string> errors;
  const auto require_condition = [&](bool condition, const char* error) {
    if (!condition) errors.emplace_back(error);
  };
  require_condition(!options.key_file.empty(), "key_file is not set; `sessiongate init` makes one");
  if (const auto error = validate_servers(options.servers)) {
    errors.push_back("servers " + *error);
  }
  require_condition(is_plain_name(options.key_namespace),
                    "key_namespace must be 1 to 64 letters, digits, dots, dashes or underscores");
  require_condition(options.timeout.count() > 0 && options.timeout <= std::chrono::hours(1),
                    "timeout must be from 1 ms to 1 h");
  require_condition(are_limits_valid(options.limits),
                    "limits must be from one second to ten years");
  require_condition(are_limits_valid(options.remembered_limits),
                    "remembered_limits must be from one second to ten years");
  require_condition(options.max_sessions_per_user >= 1 && options.max_sessions_per_user <= 1000,
                    "max_sessions_per_user must be from 1 to 1000");
  return errors;
}

}  // namespace

std::optional<std::string> validate_servers(const std::vector<std::string>& servers) {
  if (servers.empty()) return R"(is empty; list your memcached nodes, such as "127.0.0.1:11211")";
  std::set<std::string> names;
  for (const std::string& server : servers) {
    const std::optional<ServerAddress> address = ServerAddress::parse(server);
    if (!address) {
      return "has \"" + server + R"("; write "host:port", "[::1]:port" or "unix:/path")";
    }
    if (!names.insert(address->to_string()).second) {
      return "names " + address->to_string() + " twice; each replica needs a separate node";
    }
  }
  return std::nullopt;
}

Environment Environment::make_production(const Options& options) {
  const std::vector<std::string> errors = validate_store_options(options);
  if (!errors.empty()) throw ConfigError(join(errors, "\n"));
  Environment environment{.keys = Keyring::load(options.key_file), .nodes = {}};
  for (const std::string& server : options.servers) {
    if (const auto address = ServerAddress::parse(server)) {
      environment.nodes.push_back(make_memcached_node(*address));
    }
  }
  return environment;
}

}  // namespace sessiongate
