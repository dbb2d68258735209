#pragma once

#include <stdexcept>
#include <string>
#include <variant>

#include "sessiongate/store.h"

namespace sessiongate::bench {

struct Login {
  std::string user;
  std::string cookie;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw std::runtime_error(message);
}

template <typename Expected, typename... Outcomes>
Expected expect_outcome(std::variant<Outcomes...> outcome) {
  if (auto* expected = std::get_if<Expected>(&outcome)) return std::move(*expected);
  throw std::runtime_error(std::visit(
      [](const auto& other) -> std::string {
        if constexpr (requires { other.reason; }) return other.reason;
        return "the library gave an unexpected outcome";
      },
      outcome));
}

// Reads the store settings from a gate's `config_file`.
Options load_options(const std::string& config_file);

// Creates a session of typical size.
Login log_in(const Store& store, const std::string& user);

}  // namespace sessiongate::bench
