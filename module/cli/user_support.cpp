#include "module/cli/user_support.h"

#include <fmt/format.h>

#include "lib/base/text.h"
#include "module/cli/report.h"
#include "module/clients/source_error.h"

namespace sessiongate {
namespace {

std::optional<UserRecord> find_record_by_name_key(AccountsDatabase& database,
                                                  std::string_view name) {
  std::optional<UserRecord> found;
  database.use_connection(
      [&](SqlConnection& connection) { found = UserTable(connection).find_user(name); });
  return found;
}

}  // namespace

std::string resolve_user_name(UserDirectory& directory, const std::string& input_name) try {
  const std::optional<UserRecord> record =
      find_record_by_name_key(directory.get_database(), input_name);
  if (record && record->identity.user == input_name) return input_name;
  const UserLookup lookup = directory.identify_user(input_name);
  if (const auto* identity = std::get_if<Identity>(&lookup)) return identity->user;
  return record ? record->identity.user : input_name;
} catch (const SourceDown&) {
  return input_name;
}

Identity require_identity(const UserLookup& lookup, const std::string& name) {
  if (const auto* outage = std::get_if<Unavailable>(&lookup)) throw CommandFailed(outage->reason);
  if (const auto* denied = std::get_if<Denied>(&lookup)) {
    throw CommandFailed(fmt::format("{:?} is unknown or disabled ({})", name, denied->reason));
  }
  return std::get<Identity>(lookup);
}

void confirm_change(const RevocationResult& revocation, std::string_view unconfirmed_message) {
  confirm_revocation({.effective_after = revocation.effective_after});
  if (revocation.unconfirmed) {
    throw CommandUnconfirmed(
        fmt::format("unconfirmed ({}): {}", revocation.unconfirmed->reason, unconfirmed_message));
  }
}

UserCommand::UserCommand(const Arguments& arguments)
    : config(GateConfig::load(arguments.config_path)),
      input_name(trim(arguments.get_value("NAME"))) {}

std::optional<UserRecord> UserCommand::get_record() const {
  return find_record_by_name_key(get_database(), input_name);
}

std::string UserCommand::resolve_name() const {
  if (get_record()) return resolve_user_name(*config.directory, input_name);
  return require_identity(config.directory->identify_user(input_name), input_name).user;
}

void UserCommand::revoke_sessions(const std::string& user, const std::string& summary) const {
  const RevocationResult revocation = open_session_store().revoke_all_for_user(user);
  confirm_change(revocation, fmt::format("{}, but sessions may remain valid; once memcached is "
                                         "back, run `sessiongate session revoke --user {}`",
                                         summary, user));
  fmt::print("{}; revoked {} session{}.\n", summary, revocation.session_count,
             revocation.session_count == 1 ? "" : "s");
}

}  // namespace sessiongate
