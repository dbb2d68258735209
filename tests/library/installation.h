#pragma once

#include <boost/test/unit_test.hpp>
#include <stdexcept>
#include <string>
#include <variant>

#include "sessiongate/sessiongate.h"
#include "tests/support/cluster.h"
#include "tests/support/files.h"

namespace sessiongate::test {

template <typename Expected, typename Outcome>
[[nodiscard]] bool is_outcome(const Outcome& outcome) {
  return std::holds_alternative<Expected>(outcome);
}

// Throws, and so fails the test, if `outcome` holds another type.
template <typename Expected, typename Outcome>
[[nodiscard]] Expected get_outcome(const Outcome& outcome) {
  if (is_outcome<Expected>(outcome)) return std::get<Expected>(outcome);
  throw std::runtime_error(std::visit(
      [](const auto& other) {
        std::string what = std::string("the outcome is ") + typeid(other).name();
        if constexpr (requires { other.reason; }) what += ": " + other.reason;
        return what;
      },
      outcome));
}

struct LoggedInUser {
  Session session;
  std::string cookie;  // "name=value"
};

// Three nodes, a key file and a store. Its timeout is long enough for a very busy machine.
struct Installation {
  Installation();

  [[nodiscard]] LoggedInUser log_in(const Identity& identity, const LoginDetails& = {}) const;

  // Writes a config file with the same nodes and key, which ends with `tables`. Returns its path.
  std::string write_config(const std::string& tables);

  // For tests that expect Options::timeout to expire.
  [[nodiscard]] Store make_short_timeout_store() const;

  Cluster nodes{3};
  TempDir temp_directory;
  Options options;
  Store store;
};

// The "name=value" of a Set-Cookie value.
[[nodiscard]] std::string get_cookie_pair(const std::string& set_cookie);

// Returns the message of the ConfigError that `action` throws, or an empty string.
[[nodiscard]] std::string capture_config_error(const std::function<void()>& action);

}  // namespace sessiongate::test
