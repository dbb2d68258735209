#include "module/cli/account_commands.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "lib/session/identity.h"
#include "module/authn/password/password_hash.h"
#include "module/cli/password_input.h"
#include "module/cli/user_support.h"

namespace sessiongate {
namespace {

Identity get_account(const UserCommand& command) {
  Identity user = require_identity(command.config.directory->identify_user(command.input_name),
                                   command.input_name);
  if (!UserDirectory::can_change_password(user)) {
    throw CommandFailed(
        fmt::format("{} comes from {}; make the change there", user.user, user.source));
  }
  return user;
}

std::string read_and_hash_password(const UserCommand& command, const Arguments& arguments,
                                   const Identity& owner) {
  return hash_password(read_new_password(arguments, owner, command.config.renderer->get_title()));
}

std::vector<std::string> parse_groups(const Arguments& arguments, const std::string& option) {
  std::vector<std::string> groups;
  for (const std::string& value : arguments.get_values(option)) {
    const std::string name = normalize_nfc(trim(value));
    if (name.empty() || name.starts_with('@') || name.contains(',')) {
      throw CommandFailed(
          fmt::format("{0} {1:?}: give each group its own {0}, with no @ or comma", option, value));
    }
    const std::string group = encode_group_name(name);
    if (std::ranges::count(groups, group) == 0) groups.push_back(group);
  }
  return groups;
}

void apply_details(const Arguments& arguments, Identity& identity) {
  if (arguments.has_value("--name")) identity.name = trim(arguments.get_value("--name"));
  if (arguments.has_value("--email")) identity.email = trim(arguments.get_value("--email"));
  if (const auto error = validate_identity(identity)) throw CommandFailed(*error);
}

void require_account(const UserRecord& record) {
  if (!record.is_account()) throw CommandFailed(record.identity.user + " was removed just now");
}

}  // namespace

void add_account(const Arguments& arguments) {
  const UserCommand command(arguments);
  UserRecord account{{.user = normalize_nfc(command.input_name),
                      .groups = parse_groups(arguments, "--group"),
                      .source = std::string(kAccountsSource)}};
  const std::string& name = account.identity.user;
  // Neither a rule nor a Basic Authorization header can express such a name.
  if (make_username_key(name).empty() || name.starts_with('@') || name == "*" ||
      name.find_first_of(":,") != std::string::npos) {
    throw CommandFailed(fmt::format(
        "{:?} cannot be a name: use 1 to {} bytes of text with no colon, comma or leading @", name,
        kMaxNameBytes));
  }
  apply_details(arguments, account.identity);
  const auto reject_existing_account = [](const std::optional<UserRecord>& existing) {
    if (!existing || !existing->is_account()) return;
    throw CommandFailed(fmt::format("{} exists already; see `user passwd` and `user set`",
                                    existing->identity.user));
  };
  reject_existing_account(command.get_record());
  account.password_hash = read_and_hash_password(command, arguments, account.identity);

  const UserLookup shadowed = command.config.directory->identify_user(name);
  std::optional<UserRecord> previous;
  command.get_database().run_transaction([&](SqlConnection& connection) {
    const UserTable table(connection);
    previous = table.find_user(name);
    reject_existing_account(previous);
    table.erase_by_name_key(name);
    // Makes gates revalidate the previous owner's sessions if the revocation below fails.
    if (previous) account.last_login = previous->last_login;
    table.put_record(account);
  });
  std::string summary = "Added " + name;
  if (const auto* other = std::get_if<Identity>(&shadowed)) {
    summary += fmt::format(", in place of {} of {}", other->user, other->source);
  }
  if (previous && previous->last_login != StoredTime()) {
    command.revoke_sessions(previous->identity.user, summary);
  } else {
    fmt::print("{}.\n", summary);
  }
}

void set_account_password(const Arguments& arguments) {
  const UserCommand command(arguments);
  const Identity owner = get_account(command);
  const std::string hash = read_and_hash_password(command, arguments, owner);
  update_record(command.get_database(), owner.user, [&](UserRecord& record) {
    require_account(record);
    record.password_hash = hash;
  });
  command.revoke_sessions(owner.user, "Changed the password of " + owner.user);
}

void set_account_details(const Arguments& arguments) {
  if (std::ranges::none_of(arguments.values, [](const auto& entry) {
        return entry.first != "NAME" && !entry.second.empty();
      })) {
    throw UsageError("say what to change; see `sessiongate user set --help`");
  }
  const UserCommand command(arguments);
  const std::string name = get_account(command).user;
  bool groups_changed = false;
  update_record(command.get_database(), name, [&](UserRecord& record) {
    require_account(record);
    std::vector<std::string> groups = arguments.has_value("--group")
                                          ? parse_groups(arguments, "--group")
                                          : record.identity.groups;
    for (const std::string& group : parse_groups(arguments, "--add-group")) {
      if (std::ranges::count(groups, group) == 0) groups.push_back(group);
    }
    for (const std::string& group : parse_groups(arguments, "--remove-group")) {
      if (std::erase(groups, group) > 0) continue;
      throw CommandFailed(fmt::format("{} is not in the group {:?}", name, group));
    }
    groups_changed = std::exchange(record.identity.groups, groups) != groups;
    apply_details(arguments, record.identity);
  });
  if (groups_changed) {
    command.revoke_sessions(name, "Changed " + name);
  } else {
    fmt::print("Changed {}. Apps see it from the next login.\n", name);
  }
}

}  // namespace sessiongate
