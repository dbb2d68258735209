#include "tests/support/users.h"

#include <future>
#include <stdexcept>

#include "lib/base/text.h"
#include "module/authn/password/password_hash.h"

namespace sessiongate::test {

UserDirectoryFixture::UserDirectoryFixture()
    : keys(Keyring::load(temp_directory.write("sessiongate.key", Keyring::generate_file(), 0600))) {
  temp_directory.write("users.htpasswd", make_htpasswd_line("ann") + make_htpasswd_line("bob"));
  temp_directory.write("groups", "staff: ann\n");
  configure(kHtpasswdSection);
}

void UserDirectoryFixture::configure(const std::string& toml) {
  temp_directory.write("sessiongate.toml", toml);
  directory = open_directory();
}

std::unique_ptr<UserDirectory> UserDirectoryFixture::open_directory() const {
  ConfigFile file(temp_directory.get_path("sessiongate.toml"));
  auto instance = std::make_unique<UserDirectory>(file.get_root());
  file.reject_unknown_keys();
  file.throw_if_errors();
  return instance;
}

std::string UserDirectoryFixture::log_in(std::string_view user, std::string_view password) const {
  return format_lookup(directory->authenticate(user, password));
}

std::string UserDirectoryFixture::find(std::string_view user) const {
  return format_lookup(directory->find_user(user));
}

Identity UserDirectoryFixture::log_in_checked(std::string_view user) const {
  const UserLookup lookup = directory->authenticate(user, kPassword);
  if (const auto* outage = std::get_if<Unavailable>(&lookup))
    throw std::runtime_error(outage->reason);
  if (std::holds_alternative<Denied>(lookup)) throw std::runtime_error(format_lookup(lookup));
  return std::get<Identity>(lookup);
}

void UserDirectoryFixture::add_account(const Identity& identity, std::string_view password) const {
  edit_user(identity.user, [&, hash = hash_password(password)](UserRecord& record) {
    record = {.identity = identity, .password_hash = hash};
    record.identity.source = kAccountsSource;
  });
}

void UserDirectoryFixture::edit_user(const std::string& user,
                                     const std::function<void(UserRecord&)>& change) const {
  update_record(directory->get_database(), user, change);
}

std::unique_ptr<SessionStore> UserStoreFixture::open_store() const {
  Options options;
  options.key_file = temp_directory.get_path("sessiongate.key");
  options.servers = {node.get_address()};
  options.timeout = std::chrono::seconds(10);
  return std::make_unique<SessionStore>(options, SessionStore::MaintenanceMode::kInline);
}

std::string format_lookup(const UserLookup& lookup) {
  if (const auto* denied = std::get_if<Denied>(&lookup))
    return "denied: " + std::string(denied->reason);
  const auto* identity = std::get_if<Identity>(&lookup);
  if (identity == nullptr) return "unavailable";
  return identity->groups.empty() ? identity->user
                                  : identity->user + ' ' + join(identity->groups, ",");
}

std::string capture_config_error(const std::function<void()>& call) {
  try {
    call();
    return {};
  } catch (const ConfigError& error) {
    return error.what();
  }
}

int count_in_parallel(int count, const std::function<bool(int)>& task) {
  std::vector<std::future<bool>> results;
  results.reserve(count);
  for (int index = 0; index < count; ++index)
    results.push_back(std::async(std::launch::async, task, index));
  int success_count = 0;
  for (std::future<bool>& result : results) success_count += result.get() ? 1 : 0;
  return success_count;
}

}  // namespace sessiongate::test
