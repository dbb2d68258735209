#include "module/accounts/user_directory.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "lib/session/identity.h"
#include "module/accounts/reserved_names.h"
#include "module/accounts/username_resolver.h"
#include "module/authn/password/password_hash.h"
#include "module/authn/password/password_rules.h"
#include "module/authn/password/timing_equalizer.h"
#include "module/base/log.h"
#include "sessiongate/options.h"

namespace sessiongate {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Denied kDisabled{"disabled"};
constexpr Denied kWrongPassword{"wrong_password"};

// Maximum number of recorded users that has_any_user_in_source() looks up.
constexpr std::size_t kMaxProbedUsers = 20;

std::optional<Denied> deny_if_invalid(const Identity& identity) {
  auto validation_error = validate_identity(identity);
  if (!validation_error && make_username_key(identity.user).empty())
    validation_error = "the name is invisible or too long";
  if (!validation_error) return std::nullopt;
  log::warning("{:?} of {} is denied: {}", identity.user, identity.source, *validation_error);
  return Denied{has_too_many_groups(identity) ? "too_many_groups" : "bad_identity"};
}

UserLookup to_user_lookup(const SourceUser& user) {
  if (user.disabled) return kDisabled;
  if (const auto denied = deny_if_invalid(user.identity)) return *denied;
  return user.identity;
}

bool verify_user_password(const ResolvedUser& found, std::string_view password) {
  if (found.source != nullptr) return found.source->check_password(found.user, password);
  return verify_password(normalize_nfc(password), found.user.password_hash);
}

// Whether a login can skip writing the record, as most do.
bool is_up_to_date(const ResolvedUser& found) {
  return found.record && found.record->identity == found.user.identity &&
         found.record->denial_reason.empty() &&
         get_current_stored_time() - found.record->last_login < std::chrono::hours(1);
}

}  // namespace

struct UserDirectory::Impl {
  Impl(const ConfigTable& root, const ConfigTable& accounts)
      : database(accounts),
        resolver(database, read_sources(root)),
        revalidation_interval(
            accounts.get_duration("recheck_every").value_or(std::chrono::minutes(2))) {
    for (const NamedSource& named : resolver.get_sources()) {
      if (!named.trusted_names) continue;
      reserved_names.restrict_source(named.name, *named.trusted_names,
                                     "trusted_names in that source's [[users]] section");
    }
  }

  std::optional<Denied> deny_if_reserved(const Identity& identity,
                                         const std::optional<UserRecord>& record) const {
    const std::optional<std::string> conflict = reserved_names.find_conflict(identity, record);
    if (!conflict) return std::nullopt;
    log::warning("a login is denied: {}", *conflict);
    return Denied{"reserved_name"};
  }

  // Resolves `name` and passes the user to `callback`.
  template <typename Callback>
  UserLookup resolve_user(std::string_view name, Callback callback) {
    return catch_source_down<UserLookup>([&]() -> UserLookup {
      const auto result = resolver.resolve_name(name);
      if (const auto* denied = std::get_if<Denied>(&result)) return *denied;
      return callback(std::get<ResolvedUser>(result));
    });
  }

  UserLookup claim_name(const UserRecord& login) {
    std::optional<Denied> denied;
    database.run_transaction([&](SqlConnection& connection) {
      denied = resolver.claim_name(UserTable(connection), login);
    });
    return denied ? UserLookup(*denied) : login.identity;
  }

  void equalize_timing(std::string_view password, std::string_view checked_hash,
                       Clock::duration wait_duration) {
    bool remote = false;
    for (const NamedSource& named : resolver.get_sources()) {
      for (const std::string& hash : named.source->get_sample_hashes())
        timing_equalizer.register_hash(hash);
      remote = remote || named.source->is_remote();
    }
    timing_equalizer.equalize_hashing(password, checked_hash);
    if (remote) timing_equalizer.equalize_latency(wait_duration);
  }

  AccountsDatabase database;
  UsernameResolver resolver;
  ReservedNames reserved_names;
  TimingEqualizer timing_equalizer;
  std::chrono::seconds revalidation_interval;
};

UserDirectory::UserDirectory(const ConfigTable& root)
    : impl_(std::make_unique<Impl>(root, root.get_table("accounts"))) {}

UserDirectory::~UserDirectory() = default;

void UserDirectory::open() {
  const auto run_startup_check = [](bool is_file, const auto& call) {
    try {
      call();
    } catch (const SourceDown& outage) {
      if (is_file) throw ConfigError(outage.what());
      log::warning("{}", outage.what());
    }
  };
  run_startup_check(get_database().get_settings().dialect == Dialect::kSqlite,
                    [&] { get_database().use_connection([](SqlConnection& /*prepared*/) {}); });
  for (const NamedSource& named : impl_->resolver.get_sources()) {
    run_startup_check(!named.source->is_remote(), [&] {
      for (const std::string& validation_error : named.source->check_health())
        log::warning("{}", validation_error);
    });
  }
}

std::vector<std::string> UserDirectory::check_sources() {
  std::vector<std::string> errors;
  const auto collect_error = [&](const auto& call) {
    try {
      call();
    } catch (const SourceDown& outage) {
      errors.emplace_back(outage.what());
    }
  };
  if (!get_database().is_pending_creation()) {
    collect_error([&] { get_database().use_connection([](SqlConnection& /*prepared*/) {}); });
  }
  for (const NamedSource& named : impl_->resolver.get_sources()) {
    collect_error(
        [&] { std::ranges::copy(named.source->check_health(), std::back_inserter(errors)); });
  }
  return errors;
}

UserLookup UserDirectory::authenticate(std::string_view user, std::string_view password,
                                       PasswordFingerprint* fingerprint) {
  // An LDAP server may treat an empty password as an anonymous bind, and report success.
  const bool is_valid_length = !password.empty() && password.size() <= kMaxPasswordBytes;
  const Clock::time_point start = Clock::now();
  Clock::duration hash_duration{0};
  std::string checked_hash;
  UserLookup result = impl_->resolve_user(user, [&](const ResolvedUser& found) -> UserLookup {
    if (found.user.disabled) return kDisabled;
    if (!is_valid_length) return kWrongPassword;
    checked_hash = found.user.password_hash;
    impl_->timing_equalizer.register_hash(checked_hash);
    const Clock::time_point before = Clock::now();
    const bool accepted = verify_user_password(found, password);
    if (!checked_hash.empty()) hash_duration = Clock::now() - before;
    if (!accepted) return kWrongPassword;
    if (const auto denied = deny_if_invalid(found.user.identity)) return *denied;
    if (const auto denied = impl_->deny_if_reserved(found.user.identity, found.record))
      return *denied;
    if (fingerprint != nullptr) fingerprint->value = checked_hash + found.user.password_version;
    return is_up_to_date(found) ? found.user.identity : impl_->claim_name({found.user.identity});
  });
  if (std::holds_alternative<Denied>(result)) {
    impl_->equalize_timing(password.substr(0, kMaxPasswordBytes), checked_hash,
                           Clock::now() - start - hash_duration);
  }
  return result;
}

UserLookup UserDirectory::find_user(std::string_view user) {
  return impl_->resolve_user(user,
                             [](const ResolvedUser& found) { return to_user_lookup(found.user); });
}

UserLookup UserDirectory::find_user(std::string_view user, PasswordFingerprint& fingerprint) {
  return impl_->resolve_user(user, [&](const ResolvedUser& found) {
    fingerprint.value = found.user.password_hash + found.user.password_version;
    return to_user_lookup(found.user);
  });
}

bool UserDirectory::is_known_locally(std::string_view user) try {
  user = trim(user);
  if (make_username_key(user).empty()) return false;
  bool has_record = false;
  get_database().use_connection([&](SqlConnection& connection) {
    has_record = UserTable(connection).find_user(user).has_value();
  });
  return has_record ||
         std::ranges::any_of(impl_->resolver.get_sources(), [&](const NamedSource& named) {
           return !named.source->is_remote() && named.source->find_user(user).has_value();
         });
} catch (const SourceDown&) {
  return false;
}

UserLookup UserDirectory::identify_user(std::string_view user) {
  return impl_->resolve_user(user, [](const ResolvedUser& found) { return found.user.identity; });
}

UserLookup UserDirectory::identify_user_read_only(std::string_view user) {
  if (!get_database().is_pending_creation()) return identify_user(user);
  return catch_source_down<UserLookup>([&]() -> UserLookup {
    for (const NamedSource& named : impl_->resolver.get_sources()) {
      if (const auto found = query_user_source(*named.source, named.name, user))
        return found->identity;
    }
    return kUnknownUser;
  });
}

KnownGroups UserDirectory::list_known_groups() {
  KnownGroups known;
  for (const NamedSource& named : impl_->resolver.get_sources()) {
    for (const std::string& group : named.source->list_groups()) {
      known.groups.insert(encode_group_name(group));
    }
  }
  if (get_database().is_pending_creation()) return known;
  for_each_user(get_database(), [&](const UserRecord& record) {
    known.groups.insert_range(record.identity.groups);
    for (std::string_view rest = get_deny_only_groups(record.identity); !rest.empty();) {
      known.deny_only_groups.emplace(take_until(rest, ','));
    }
  });
  return known;
}

bool UserDirectory::has_any_user_in_source(const std::string& source_name) {
  Source* source = impl_->resolver.find_source(source_name);
  if (source == nullptr) return false;
  if (source->has_any_user()) return true;
  std::vector<std::string> names;
  get_database().use_connection([&](SqlConnection& connection) {
    names = UserTable(connection).list_recent_users(source_name, kMaxProbedUsers);
  });
  return std::ranges::any_of(names,
                             [&](const auto& name) { return source->find_user(name).has_value(); });
}

UserLookup UserDirectory::revalidate_login(const Identity& identity,
                                           const PasswordFingerprint* fingerprint) {
  // CLI commands change only the record, so the source need not be queried again.
  return catch_source_down<UserLookup>([&]() -> UserLookup {
    const std::optional<UserRecord> record = find_record(get_database(), identity.user);
    if (!record || record->identity.source != identity.source) return kUnknownUser;
    if (record->disabled) return kDisabled;
    if (!record->is_account()) return identity;
    if (record->identity.groups != identity.groups) return Denied{"regrouped"};
    if (fingerprint != nullptr && fingerprint->value != record->password_hash)
      return Denied{"password_changed"};
    return identity;
  });
}

UserLookup UserDirectory::get_last_known_identity(const UserRecord& record) {
  if (!impl_->resolver.owns_name(record)) return kUnknownUser;
  if (record.disabled) return kDisabled;
  const Identity& recorded = record.identity;
  Source* source = record.is_external ? nullptr : impl_->resolver.find_source(recorded.source);
  const auto get_recorded_result = [&] {
    return record.denial_reason.empty() ? UserLookup(recorded) : Denied{"denied_at_source"};
  };
  if (source == nullptr || source->is_remote()) return get_recorded_result();
  try {
    const std::optional<SourceUser> user =
        query_user_source(*source, recorded.source, recorded.user);
    return user && user->identity.user == recorded.user ? to_user_lookup(*user) : kUnknownUser;
  } catch (const SourceDown&) {
    return get_recorded_result();
  }
}

UserLookup UserDirectory::allow_external_user(const Identity& identity, std::string_view subject) {
  if (identity.source.empty() || identity.source == kAccountsSource ||
      impl_->resolver.find_source(identity.source) != nullptr || !is_printable_utf8(subject)) {
    return Denied{"bad_source"};
  }
  if (const auto denied = deny_if_invalid(identity)) return *denied;
  return catch_source_down<UserLookup>([&]() -> UserLookup {
    const auto owner = impl_->resolver.resolve_name(identity.user);
    const auto* found = std::get_if<ResolvedUser>(&owner);
    if (found != nullptr && found->user.identity.source != identity.source) return kNameTaken;
    const auto record = found != nullptr ? found->record : std::nullopt;
    if (const auto denied = impl_->deny_if_reserved(identity, record)) return *denied;
    return impl_->claim_name(
        {.identity = identity, .is_external = true, .subject = std::string(subject)});
  });
}

void UserDirectory::record_logins(std::span<const Identity> identities) {
  get_database().run_transaction([&](SqlConnection& connection) {
    const UserTable table(connection);
    for (const Identity& identity : identities) {
      std::optional<UserRecord> login = table.find_exact_user(identity.user);
      if (!login || login->identity.source != identity.source) login.emplace();
      login->identity = identity;
      login->denial_reason.clear();
      if (const auto denied = impl_->resolver.claim_name(table, *login)) {
        throw SourceDown(fmt::format("{:?} is denied ({})", identity.user, denied->reason));
      }
    }
  });
}

bool UserDirectory::can_change_password(const Identity& identity) {
  return identity.source == kAccountsSource;
}

std::variant<Identity, Denied, Refused, Unavailable> UserDirectory::change_password(
    std::string_view user, std::string_view old_password, std::string_view new_password) {
  using Result = std::variant<Identity, Denied, Refused, Unavailable>;
  if (const auto validation_error = validate_new_password(new_password, {std::string(user)})) {
    return Refused{validation_error->message};
  }
  PasswordFingerprint fingerprint;
  const UserLookup lookup = authenticate(user, old_password, &fingerprint);
  const auto* identity = std::get_if<Identity>(&lookup);
  if (identity == nullptr)
    return std::visit([](const auto& failure) -> Result { return failure; }, lookup);
  if (!can_change_password(*identity))
    return Refused{"this password is not stored in the accounts database"};
  return catch_source_down<Result>([&]() -> Result {
    const std::string hash = hash_password(new_password);
    bool changed = false;
    get_database().run_transaction([&](SqlConnection& connection) {
      const UserTable table(connection);
      std::optional<UserRecord> record = table.find_exact_user(identity->user);
      if (!record || record->password_hash != fingerprint.value) return;
      record->password_hash = hash;
      table.put_record(*record);
      changed = true;
    });
    return changed ? Result(*identity) : Denied{"password_changed"};
  });
}

bool UserDirectory::has_configured_source(const UserRecord& record) const {
  return impl_->resolver.owns_name(record);
}

bool UserDirectory::has_remote_source(const UserRecord& record) const {
  const Source* source = impl_->resolver.find_source(record.identity.source);
  return source != nullptr && source->is_remote();
}

ReservedNames& UserDirectory::get_reserved_names() { return impl_->reserved_names; }

AccountsDatabase& UserDirectory::get_database() { return impl_->database; }

std::chrono::seconds UserDirectory::get_revalidation_interval() const {
  return impl_->revalidation_interval;
}

}  // namespace sessiongate
