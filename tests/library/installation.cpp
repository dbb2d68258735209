#include "tests/library/installation.h"

#include "lib/base/text.h"
#include "lib/crypto/keyring.h"

namespace sessiongate::test {

Installation::Installation()
    : options{.key_file = temp_directory.write("sessiongate.key", Keyring::generate_file(), 0600),
              .servers = nodes.get_addresses(),
              .timeout = std::chrono::seconds(20),
              .limits = {},
              .cookie = {}},
      store(options) {}

LoggedInUser Installation::log_in(const Identity& identity, const LoginDetails& details) const {
  const auto login = get_outcome<LoggedIn>(store.log_in({}, identity, details));
  return {login.session, get_cookie_pair(login.set_cookie)};
}

std::string Installation::write_config(const std::string& tables) {
  return temp_directory.write("sessiongate.toml",
                              "listen = 'unix:gate.sock'\nkey_file = 'sessiongate.key'\n"
                              "[store]\ntimeout = '20s'\nservers = ['" +
                                  join(options.servers, "', '") + "']\n" + tables);
}

Store Installation::make_short_timeout_store() const {
  Options short_timeout_options = options;
  short_timeout_options.timeout = std::chrono::milliseconds(200);
  return Store(short_timeout_options);
}

std::string get_cookie_pair(const std::string& set_cookie) {
  return set_cookie.substr(0, set_cookie.find(';'));
}

std::string capture_config_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const ConfigError& error) {
    return error.what();
  }
  return {};
}

}  // namespace sessiongate::test
