#include "module/cli/manual.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

namespace sessiongate {
namespace {

constexpr const char* kConventions =
    "FILE is the config. Without -c it is whichever one exists of ./sessiongate.toml and\n"
    "/etc/sessiongate/sessiongate.toml. Exit status 0 means done, 1 failed, and 2 wrong usage or\n"
    "a wrong config. Every command takes --help, and --version prints the version.";

struct CommandEntry {
  std::string command_path;  // Such as "user add".
  const Command* command;
};

// Each group precedes its subcommands.
std::vector<CommandEntry> flatten_commands(const std::vector<Command>& commands,
                                           const std::string& prefix = {}) {
  std::vector<CommandEntry> entries;
  for (const Command& command : commands) {
    entries.push_back({prefix + command.name, &command});
    for (CommandEntry& subcommand :
         flatten_commands(command.subcommands, prefix + command.name + ' ')) {
      entries.push_back(std::move(subcommand));
    }
  }
  return entries;
}

bool takes_value(const Parameter& parameter) {
  return parameter.name.starts_with('-') && parameter.kind != Parameter::kFlag;
}

std::string format_synopsis(const CommandEntry& entry) {
  std::string line = entry.command_path;
  for (const Parameter& parameter : entry.command->parameters) {
    const Parameter::Kind kind = parameter.kind;
    const std::string text = parameter.name + (takes_value(parameter) ? " VALUE" : "");
    line += kind == Parameter::kRequired || kind == Parameter::kOneOrMore ? ' ' + text
                                                                          : " [" + text + ']';
    if (kind == Parameter::kZeroOrMore || kind == Parameter::kOneOrMore) line += "...";
  }
  return line;
}

std::string escape_roff(std::string text) {
  boost::algorithm::replace_all(text, "\\", "\\e");
  boost::algorithm::replace_all(text, "-", "\\-");
  return "\\&" + text;  // A leading dot would start a roff request.
}

// Returns the `case` branch of kCompletion that lists the words valid after `command_path`.
std::string format_completion_case(const std::string& command_path, const Command& command) {
  std::string candidates = "--help";
  std::string value_options;
  for (const Command& subcommand : command.subcommands) candidates += ' ' + subcommand.name;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.name.starts_with('-')) candidates += ' ' + parameter.name;
    if (takes_value(parameter)) value_options += ' ' + parameter.name;
  }
  return fmt::format("    '{}') next='{}' valued='{}' ;;\n", command_path, candidates,
                     value_options);
}

constexpr const char* kCompletion = R"sh(# bash completion for sessiongate

_sessiongate_after() {{
  case $1 in
{}    *) return 1 ;;
  esac
}}

_sessiongate() {{
  local command='' next valued word wants_value=''
  _sessiongate_after ''
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    if [[ $wants_value ]]; then
      [[ $word == = ]] || wants_value=''
    elif [[ " -c --config$valued " == *" $word "* ]]; then
      wants_value=yes
    elif _sessiongate_after "${{command:+$command }}$word"; then
      command=${{command:+$command }}$word
    fi
  done
  COMPREPLY=()
  [[ $wants_value ]] && return
  word=${{COMP_WORDS[COMP_CWORD]}}
  if [[ $word == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$next --config" -- "$word")
  else
    mapfile -t COMPREPLY < <(compgen -W "$next" -X '-*' -- "$word")
  fi
}}

complete -o default -F _sessiongate sessiongate
)sh";

constexpr const char* kManPage = R"(.TH SESSIONGATE 8 "" sessiongate
.SH NAME
sessiongate \- one shared login for the web apps behind nginx or Apache
.SH SYNOPSIS
.B sessiongate
.RB [ \-c
.IR FILE ]
.I COMMAND
.SH DESCRIPTION
The gate is a FastCGI daemon that the web server asks about each request.
It checks the session cookie against memcached, extends the session and names the user.
The same program manages accounts, sessions and keys.
.PP
{}
.SH COMMANDS
{}.SH FILES
.TP
.I /etc/sessiongate/sessiongate.key
The key file, which is the same for every gate.
.TP
.I /var/lib/sessiongate/accounts.db
The service's accounts, unless the config names another database.
.SH SEE ALSO
.BR sessiongate.toml (5),
.BR sessiongate\-setup (8)
)";

}  // namespace

std::string render_man_page(const std::vector<Command>& commands) {
  std::string list;
  for (const CommandEntry& entry : flatten_commands(commands)) {
    if (!entry.command->run) continue;
    list += fmt::format(".TP\n\\fB{}\\fR\n{}\n", escape_roff(format_synopsis(entry)),
                        escape_roff(entry.command->help));
    for (const Parameter& parameter : entry.command->parameters) {
      list += fmt::format(".RS\n.TP\n\\fI{}\\fR\n{}\n.RE\n", escape_roff(parameter.name),
                          escape_roff(parameter.help));
    }
  }
  return fmt::format(kManPage, escape_roff(kConventions), list);
}

std::string render_markdown_page(const std::vector<Command>& commands) {
  std::string page = fmt::format(
      "<!-- Made by `sessiongate manual --markdown`. -->\n# Commands\n\n"
      "```text\nsessiongate [-c FILE] COMMAND\n```\n\n{}\n",
      kConventions);
  for (const CommandEntry& entry : flatten_commands(commands)) {
    const Command& command = *entry.command;
    page += fmt::format("\n{} `{}`\n\n{}\n", entry.command_path == command.name ? "##" : "###",
                        format_synopsis(entry), command.help);
    if (!command.parameters.empty()) page += '\n';
    for (const Parameter& parameter : command.parameters) {
      page += fmt::format("- `{}`: {}\n", parameter.name, parameter.help);
    }
  }
  return page;
}

std::string render_bash_completion(const std::vector<Command>& commands) {
  std::string cases =
      format_completion_case("", {.name = {},
                                  .help = {},
                                  .parameters = {{"--version", Parameter::kFlag, {}}},
                                  .subcommands = commands});
  for (const CommandEntry& entry : flatten_commands(commands))
    cases += format_completion_case(entry.command_path, *entry.command);
  return fmt::format(kCompletion, cases);
}

}  // namespace sessiongate
