#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>

#include "module/base/redact.h"
#include "module/cli/command_audit.h"
#include "module/cli/commands.h"
#include "module/cli/default_config.h"
#include "sessiongate/options.h"

namespace sessiongate {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;
constexpr const char* kLocalConfig = "./sessiongate.toml";
constexpr const char* kSystemConfig = "/etc/sessiongate/sessiongate.toml";

std::vector<Command> make_all_commands() {
  return {
      make_init_command(),
      make_check_command(),
      make_serve_command(),
      make_user_commands(),
      make_session_commands(),
      make_token_commands(),
      make_cluster_commands(),
      make_key_commands(),
      make_doctor_command(),
      make_manual_command(make_all_commands),
      make_completion_command(make_all_commands),
  };
}

void register_with_parser(CLI::App& parser, const Parameter& parameter) {
  if (parameter.kind == Parameter::kFlag) {
    parser.add_flag(parameter.name, parameter.help);
    return;
  }
  CLI::Option* option = parser.add_option(parameter.name)->description(parameter.help);
  option->required(parameter.kind == Parameter::kRequired ||
                   parameter.kind == Parameter::kOneOrMore);
  if (!option->get_positional()) option->type_name("VALUE");
  if (parameter.kind == Parameter::kZeroOrMore || parameter.kind == Parameter::kOneOrMore) {
    // In "--group a NAME", NAME must not be parsed as a second group.
    option->expected(1, -1)->take_all()->allow_extra_args(option->get_positional());
  }
}

void register_with_parser(CLI::App& parent, const std::vector<Command>& commands,
                          const std::string& config) {
  parent.require_subcommand(1);
  for (const Command& command : commands) {
    CLI::App* parser = parent.add_subcommand(command.name, command.help)->fallthrough();
    for (const Parameter& parameter : command.parameters) register_with_parser(*parser, parameter);
    if (!command.run) {
      register_with_parser(*parser, command.subcommands, config);
      continue;
    }
    parser->require_subcommand(0, 0)->callback([parser, &command, &config] {
      Arguments arguments{.config_path = config, .values = {}};
      if (config.empty() && command.reads_config) {
        arguments.config_path = find_default_config(kLocalConfig, kSystemConfig);
      }
      for (const Parameter& parameter : command.parameters) {
        arguments.values[parameter.name] = parser->get_option(parameter.name)->results();
      }
      const CLI::App* group = parser->get_parent();
      run_audited((group->get_parent() == nullptr ? "" : group->get_name() + ' ') + command.name,
                  command, arguments);
    });
  }
}

// CLI11's own message quotes an unexpected value, which may be a password.
std::string format_parse_error(const CLI::App* parser, const CLI::Error& error) {
  std::string message = error.what();
  if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) {
    message = "Unexpected arguments:";
    for (const std::string& argument : parser->remaining(true)) {
      const bool is_option = argument.starts_with("--");
      message +=
          ' ' + (is_option ? argument.substr(0, argument.find('=')) : std::string(kRedacted));
    }
  }
  return redact_secrets(message) + "\nRun with --help for more information.\n";
}

int run_cli(int argc, char** argv) {
  CLI::App parser("One shared login for the web apps behind nginx or Apache.", "sessiongate");
  parser.failure_message(format_parse_error);
  parser.set_version_flag("--version", "sessiongate " SESSIONGATE_VERSION);
  std::string config;
  parser
      .add_option(
          "-c,--config", config,
          std::string("Default: the one that exists of ") + kLocalConfig + " and " + kSystemConfig)
      ->check(CLI::Validator([](const std::string& name) { return name.empty() ? "is empty" : ""; },
                             ""))
      ->type_name("FILE");
  const std::vector<Command> commands = make_all_commands();
  register_with_parser(parser, commands, config);
  try {
    parser.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return parser.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (std::fflush(stdout) != 0) throw CommandFailed("cannot write the output");
  return 0;
}

int report_error(const std::exception& error, int status) {
  std::cerr << "sessiongate: " << redact_secrets(error.what()) << '\n';
  return status;
}

}  // namespace
}  // namespace sessiongate

int main(int argc, char** argv) {
  try {
    return sessiongate::run_cli(argc, argv);
  } catch (const sessiongate::ConfigError& error) {
    // No prefix: each line starts with the file name and line number, which editors parse.
    std::cerr << sessiongate::redact_secrets(error.what()) << '\n';
    return sessiongate::kExitUsage;
  } catch (const sessiongate::UsageError& error) {
    return sessiongate::report_error(error, sessiongate::kExitUsage);
  } catch (const std::exception& error) {
    return sessiongate::report_error(error, sessiongate::kExitFailure);
  }
}
