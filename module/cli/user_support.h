#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/session/session_store.h"
#include "module/accounts/storage/user_table.h"
#include "module/cli/command.h"
#include "module/config/gate_config.h"

namespace sessiongate {

// Returns the identity in `lookup`. Otherwise throws CommandFailed with the reason.
[[nodiscard]] Identity require_identity(const UserLookup& lookup, const std::string& name);

// Returns `input_name` as the user's source spells it, or else as the user's record does, or else
// unchanged. Works for a removed user, and during an outage.
[[nodiscard]] std::string resolve_user_name(UserDirectory& directory,
                                            const std::string& input_name);

// Like confirm_revocation(), for a command whose database change is already committed.
void confirm_change(const RevocationResult& revocation, std::string_view unconfirmed_message);

// State shared by the commands that operate on one user.
struct UserCommand {
  explicit UserCommand(const Arguments& arguments);

  [[nodiscard]] std::optional<UserRecord> get_record() const;

  // Returns the name as its source spells it, or the recorded name if the source is unavailable.
  [[nodiscard]] std::string resolve_name() const;

  // `summary` describes the committed change, which remains in effect if the revocation fails.
  void revoke_sessions(const std::string& user, const std::string& summary) const;

  [[nodiscard]] SessionStore open_session_store() const {
    return {config.store, SessionStore::MaintenanceMode::kInline};
  }
  [[nodiscard]] AccountsDatabase& get_database() const { return config.directory->get_database(); }

  GateConfig config;
  std::string input_name;
};

}  // namespace sessiongate
