#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace sessiongate {

// Makes the command exit with status 1. ConfigError and UsageError give status 2.
class CommandFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The command made its change, but too few replicas confirmed it.
class CommandUnconfirmed : public CommandFailed {
 public:
  using CommandFailed::CommandFailed;
};

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Parameter {
  enum Kind : std::uint8_t { kFlag, kOptional, kRequired, kZeroOrMore, kOneOrMore };

  std::string name;  // "NAME" is positional, "--name" an option.
  Kind kind;
  std::string help;
};

// The parsed command line. `values` is keyed by Parameter::name.
struct Arguments {
  std::string config_path;
  std::map<std::string, std::vector<std::string>> values;

  [[nodiscard]] const std::vector<std::string>& get_values(const std::string& name) const {
    return values.at(name);
  }
  [[nodiscard]] bool has_value(const std::string& name) const { return !get_values(name).empty(); }
  [[nodiscard]] const std::string& get_value(const std::string& name) const {
    return get_values(name).at(0);
  }
};

// Commands are declared as data, so that the slow-to-compile parser stays in main.cpp.
struct Command {
  std::string name;
  std::string help;
  std::vector<Parameter> parameters = {};
  std::function<void(const Arguments&)> run = {};  // Empty for a group.
  std::vector<Command> subcommands = {};
  bool reads_config = true;
};

}  // namespace sessiongate
