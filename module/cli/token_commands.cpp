#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "module/authn/api_token/token_repository.h"
#include "module/cli/commands.h"
#include "module/cli/report.h"
#include "module/cli/user_support.h"
#include "module/config/gate_config.h"

namespace sessiongate {
namespace {

struct TokenCommandContext {
  explicit TokenCommandContext(const Arguments& arguments)
      : config(GateConfig::load(arguments.config_path)) {}

  std::vector<TokenRecord> list_user_tokens(const std::string& user) {
    std::vector<TokenRecord> all = tokens.list_all();
    const std::string name = resolve_user_name(*config.directory, user);
    std::erase_if(all, [&](const TokenRecord& token) { return token.user != name; });
    return all;
  }

  GateConfig config;
  Keyring keys = Keyring::load(config.store.key_file);
  TokenRepository tokens{config.directory->get_database(), keys};
};

void run_token_create(const Arguments& arguments) {
  TokenCommandContext context(arguments);
  // Anyone who can run this command can also reset the user's second factor.
  TokenRequest request{.app = arguments.get_value("--app"), .second_factor = true};
  if (!context.config.apps.contains(request.app)) {
    throw CommandFailed(fmt::format("the config has no [app.{}]", request.app));
  }
  if (arguments.has_value("--label")) request.label = arguments.get_value("--label");
  if (arguments.has_value("--expires")) {
    request.lifetime = parse_duration(arguments.get_value("--expires"));
    if (!request.lifetime) throw UsageError("--expires takes a time such as 12h or 90d");
  }
  const std::string& name = arguments.get_value("NAME");
  const Identity user = require_identity(context.config.directory->find_user(name), name);
  context.config.directory->record_logins({&user, 1});
  const auto created = context.tokens.create(user, request);
  if (const auto* rejection = std::get_if<Refused>(&created))
    throw CommandFailed(rejection->reason);
  fmt::print("{}\n", std::get<std::string>(created));
}

void run_token_list(const Arguments& arguments) {
  TokenCommandContext context(arguments);
  std::vector<std::vector<Cell>> rows;
  for (const TokenRecord& token : arguments.has_value("NAME")
                                      ? context.list_user_tokens(arguments.get_value("NAME"))
                                      : context.tokens.list_all()) {
    rows.push_back({token.id, token.user, token.app, token.created,
                    token.expires ? Cell(*token.expires) : Cell(), token.label});
  }
  print_listing(arguments, {"id", "user", "app", "created", "expires", "label"}, rows);
}

void run_token_revoke(const Arguments& arguments) {
  if (arguments.has_value("ID") == arguments.has_value("--user")) {
    throw UsageError("give a token's ID or --user NAME");
  }
  TokenCommandContext context(arguments);
  std::vector<TokenRecord> tokens_to_revoke;
  if (arguments.has_value("ID")) {
    const std::string_view id = trim(arguments.get_value("ID"));
    const auto token =
        is_token(id) ? context.tokens.find_by_token(id) : context.tokens.find_by_id(id);
    if (!token) throw CommandFailed("there is no such token; see `sessiongate token list`");
    tokens_to_revoke.push_back(*token);
  } else {
    tokens_to_revoke = context.list_user_tokens(arguments.get_value("--user"));
  }
  std::set<std::string> users;
  for (const TokenRecord& token : tokens_to_revoke) {
    context.tokens.revoke(token);
    users.insert(token.user);
  }
  SessionStore sessions(context.config.store, SessionStore::MaintenanceMode::kInline);
  for (const std::string& user : users) {
    confirm_change(sessions.invalidate_user(user),
                   "revoked, but a gate may accept it for 30 more seconds");
  }
  fmt::print("Revoked {} token{}.\n", tokens_to_revoke.size(),
             tokens_to_revoke.size() == 1 ? "" : "s");
}

}  // namespace

Command make_token_commands() {
  return {
      .name = "token",
      .help = "Manage tokens, for clients that cannot follow a login page.",
      .subcommands = {
          {"create",
           "Print a new token. Clients send it as a Basic password or as a Bearer token.",
           {{"NAME", Parameter::kRequired, "A user of any source"},
            {"--app", Parameter::kRequired, "The one app that it is valid for"},
            {"--expires", Parameter::kOptional, "Its lifetime, such as 90d. Default: no expiry"},
            {"--label", Parameter::kOptional, "What it is for, shown in listings"}},
           run_token_create},
          {"list",
           "List tokens. Their text is not stored, so it cannot be shown.",
           {{"NAME", Parameter::kOptional, "Only this user's"}, kJsonFlag},
           run_token_list},
          {"revoke",
           "Revoke one token, or all of a user's. On return, every gate enforces the revocation.",
           {{"ID", Parameter::kOptional, "A token's id from `token list`, or the token itself"},
            {"--user", Parameter::kOptional, "Revoke all tokens of this user"}},
           run_token_revoke},
      }};
}

}  // namespace sessiongate
