#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "lib/http/cookie.h"
#include "lib/session/session_store.h"
#include "module/cli/commands.h"
#include "module/cli/report.h"
#include "module/cli/user_support.h"
#include "module/config/gate_config.h"

namespace sessiongate {
namespace {

template <typename Expected, typename Outcome>
Expected get_or_throw(Outcome outcome, std::string_view error_message) {
  if (auto* expected = std::get_if<Expected>(&outcome)) return std::move(*expected);
  const auto* outage = std::get_if<Unavailable>(&outcome);
  throw CommandFailed(outage == nullptr ? std::string(error_message) : outage->reason);
}

void run_session_create(const Arguments& arguments) {
  const GateConfig config = GateConfig::load(arguments.config_path);
  // Look up every name first, so that output line N always belongs to name N.
  std::vector<Identity> identities;
  for (const std::string& name : arguments.get_values("NAME")) {
    identities.push_back(get_or_throw<Identity>(config.directory->find_user(name),
                                                fmt::format("{:?} is unknown or disabled", name)));
  }
  config.directory->record_logins(identities);
  SessionStore sessions(config.store, SessionStore::MaintenanceMode::kInline);
  for (const Identity& identity : identities) {
    const auto created =
        get_or_throw<CreatedSession>(sessions.create_session(identity, {.browser = "command line"}),
                                     "the user's details do not fit in a session");
    fmt::print("{}={}\n", get_cookie_name(config.store.cookie), created.cookie_value);
  }
}

// Sessions are keyed by the user name as its source spells it. A native handler's users have no
// source.
std::string resolve_session_owner(const GateConfig& config, SessionStore& sessions,
                                  const std::string& input_name) {
  const auto listed = sessions.list_user_sessions(input_name);
  const auto* live = std::get_if<std::vector<Session>>(&listed);
  if (live == nullptr || !live->empty()) return input_name;
  return resolve_user_name(*config.directory, input_name);
}

void run_session_list(const Arguments& arguments) {
  const GateConfig config = GateConfig::load(arguments.config_path);
  SessionStore sessions(config.store, SessionStore::MaintenanceMode::kInline);
  const std::string user = resolve_session_owner(config, sessions, arguments.get_value("NAME"));
  std::vector<std::vector<Cell>> rows;
  for (const Session& session :
       get_or_throw<std::vector<Session>>(sessions.list_user_sessions(user), "")) {
    rows.push_back({session.id(), std::string(session.user()), session.created(),
                    session.last_seen(), session.expires(), std::string(session.address()),
                    std::string(session.browser())});
  }
  print_listing(arguments, {"id", "user", "created", "last_seen", "expires", "address", "browser"},
                rows);
}

void run_session_revoke(const Arguments& arguments) {
  const bool by_id = arguments.has_value("ID");
  const bool by_user = arguments.has_value("--user");
  if (std::ranges::count(std::array{by_id, by_user, arguments.has_value("--all")}, true) != 1) {
    throw UsageError("give one of a session's ID, --user NAME and --all");
  }
  const GateConfig config = GateConfig::load(arguments.config_path);
  SessionStore sessions(config.store, SessionStore::MaintenanceMode::kInline);
  const RevocationResult revocation = [&] {
    if (by_id) return sessions.revoke_by_id(arguments.get_value("ID"));
    if (by_user)
      return sessions.revoke_all_for_user(
          resolve_session_owner(config, sessions, arguments.get_value("--user")));
    return sessions.revoke_all_sessions();
  }();
  confirm_revocation(revocation);
  if (by_id && revocation.session_count == 0) {
    throw CommandFailed("no live session has that ID; see `sessiongate session list NAME`");
  }
  fmt::print("Revoked {} session{}.\n", revocation.session_count,
             revocation.session_count == 1 ? "" : "s");
}

}  // namespace

Command make_session_commands() {
  return {.name = "session",
          .help = "Create, list and revoke sessions.",
          .subcommands = {
              {"create",
               "Create a session for each user, and print one name=value cookie a line.",
               {{"NAME", Parameter::kOneOrMore, "A user of any source"}},
               run_session_create},
              {"list",
               "List a user's live sessions.",
               {{"NAME", Parameter::kRequired, "The user"}, kJsonFlag},
               run_session_list},
              {"revoke",
               "Revoke one session, a user's or everyone's. On return, every gate enforces the "
               "revocation.",
               {{"ID", Parameter::kOptional, "A session's id, from `session list`"},
                {"--user", Parameter::kOptional, "Revoke all sessions of this user"},
                {"--all", Parameter::kFlag, "Revoke all sessions of all users"}},
               run_session_revoke},
          }};
}

}  // namespace sessiongate
