#include <fmt/format.h>

#include "module/accounts/storage/user_table.h"
#include "module/authn/totp/totp_service.h"
#include "module/cli/account_commands.h"
#include "module/cli/commands.h"
#include "module/cli/password_input.h"
#include "module/cli/report.h"
#include "module/cli/user_support.h"
#include "module/config/gate_config.h"

namespace sessiongate {
namespace {

void run_user_list(const Arguments& arguments) {
  const GateConfig config = GateConfig::load(arguments.config_path);
  std::vector<std::vector<Cell>> rows;
  for_each_user(config.directory->get_database(), [&](const UserRecord& record) {
    const Identity& user = record.identity;
    const bool matches_filter =
        arguments.has_value("--all") ? !user.source.empty() : record.is_account();
    if (!matches_filter && !record.disabled) return;
    rows.push_back({user.user, user.source, record.disabled, user.groups, user.email, user.name});
  });
  print_listing(arguments, {"user", "source", "disabled", "groups", "email", "name"}, rows);
}

void run_user_disable(const Arguments& arguments) {
  const UserCommand command(arguments);
  // Disabling must work while a source is unavailable; the name is then used verbatim.
  const bool unverifiable =
      !command.get_record() && std::holds_alternative<Unavailable>(
                                   command.config.directory->identify_user(command.input_name));
  const std::string name = unverifiable ? command.input_name : command.resolve_name();
  update_record(command.get_database(), name, [](UserRecord& record) { record.disabled = true; });
  command.revoke_sessions(name, "Disabled " + name);
}

void run_user_enable(const Arguments& arguments) {
  const UserCommand command(arguments);
  const std::string name = command.resolve_name();
  update_record(command.get_database(), name, [](UserRecord& record) { record.disabled = false; });
  // Without an invalidation, gates keep rejecting the user's tokens for a few seconds.
  confirm_revocation(
      {.effective_after = command.open_session_store().invalidate_user(name).effective_after});
  fmt::print("Enabled {}.\n", name);
}

void run_user_remove(const Arguments& arguments) {
  const UserCommand command(arguments);
  const std::string name = command.resolve_name();
  const UserLookup lookup = command.config.directory->identify_user(name);
  if (const auto* outage = std::get_if<Unavailable>(&lookup)) throw CommandFailed(outage->reason);
  const auto* source_identity = std::get_if<Identity>(&lookup);
  bool stays_disabled = false;
  command.get_database().run_transaction([&](SqlConnection& connection) {
    const UserTable table(connection);
    const UserRecord record = table.find_exact_user(name).value_or(UserRecord{});
    if (source_identity != nullptr && !record.is_account() && !record.is_external) {
      throw CommandFailed(
          fmt::format("{} comes from {}; remove the user there, or run `user disable`", name,
                      source_identity->source));
    }
    // The external provider that authenticated the user may do so again.
    stays_disabled = record.disabled && record.is_external;
    table.erase_user(name);
    // A placeholder record makes gates revalidate the user if the revocation below fails.
    table.put_record({.identity = {.user = name},
                      .disabled = stays_disabled,
                      .last_login = get_current_stored_time()});
  });
  command.revoke_sessions(name, "Removed " + name + (stays_disabled ? ", who stays disabled" : ""));
  command.get_database().run_transaction([&](SqlConnection& connection) {
    const UserTable table(connection);
    const std::optional<UserRecord> placeholder = table.find_exact_user(name);
    if (placeholder && placeholder->identity.source.empty() && !placeholder->disabled)
      table.erase_user(name);
  });
  const UserLookup next = command.config.directory->find_user(name);
  if (const auto* other = std::get_if<Identity>(&next)) {
    fmt::print("{} of {} can now log in; `user disable` prevents that.\n", other->user,
               other->source);
  }
}

void reset_second_factor(const Arguments& arguments) {
  const UserCommand command(arguments);
  const std::optional<UserRecord> record = command.get_record();
  const Keyring keys = Keyring::load(command.config.store.key_file);
  if (!record || !TotpService(command.get_database(), keys).remove_enrolment(record->identity)) {
    throw CommandFailed(command.resolve_name() + " has no second factor");
  }
  command.revoke_sessions(record->identity.user,
                          "Removed the second factor of " + record->identity.user);
}

}  // namespace

Command make_user_commands() {
  const Parameter account = {"NAME", Parameter::kRequired, "The account"};
  const Parameter any_user = {"NAME", Parameter::kRequired, "A user of any source"};
  const Parameter name = {"--name", Parameter::kOptional, "The name that apps display"};
  const Parameter email = {"--email", Parameter::kOptional, "The e-mail address"};
  return {
      .name = "user",
      .help = "Manage accounts, and disable users of any source.",
      .subcommands = {
          {"add",
           "Create an account. Asks for a password of at least 8 characters.",
           {{"NAME", Parameter::kRequired, "The name to log in with"},
            {"--group", Parameter::kZeroOrMore, "A group to join; repeat it for more"},
            name,
            email,
            kPasswordStdinFlag},
           add_account},
          {"list",
           "List the accounts, and the disabled users of other sources.",
           {{"--all", Parameter::kFlag, "Also everyone who has logged in from another source"},
            kJsonFlag},
           run_user_list},
          {"passwd",
           "Set an account's password, and revoke its sessions. Its tokens stay.",
           {account, kPasswordStdinFlag},
           set_account_password},
          {"set",
           "Change an account's details. A change of groups revokes its sessions.",
           {account,
            {"--group", Parameter::kZeroOrMore, "Replace all groups; repeat it for more"},
            {"--add-group", Parameter::kZeroOrMore, "A group to join"},
            {"--remove-group", Parameter::kZeroOrMore, "A group to leave"},
            name,
            email},
           set_account_details},
          {"disable",
           "Revoke a user's sessions, and deny their logins and tokens.",
           {any_user},
           run_user_disable},
          {"enable",
           "Let a disabled user log in and use their tokens again.",
           {any_user},
           run_user_enable},
          {"remove",
           "Delete an account with its sessions, tokens and second factor. Also frees the "
           "name of a user who has left another source.",
           {account},
           run_user_remove},
          {"reset-2fa",
           "Remove a user's second factor, so that they can enrol anew. Revokes their sessions.",
           {any_user},
           reset_second_factor},
      }};
}

}  // namespace sessiongate
