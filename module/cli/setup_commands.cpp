#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "lib/base/text.h"
#include "lib/base/unique_fd.h"
#include "lib/crypto/keyring.h"
#include "lib/session/session_store.h"
#include "module/cli/commands.h"
#include "module/cli/rule_warnings.h"
#include "module/clients/source_error.h"
#include "module/config/gate_config.h"

namespace sessiongate {
namespace {

constexpr std::string_view kInitialConfig =
    R"(# sessiongate. Relative paths start at this file's directory.
# A setting behind a # shows its default. After a change, run `sessiongate check`.

# Where the web server reaches the gate. Add "127.0.0.1:9191" for Apache's mod_authnz_fcgi.
listen = ["unix:/run/sessiongate/gate.sock"]

# Every gate needs the same key file. Keep it secret, and back it up.
key_file = "sessiongate.key"

[store]
# Your memcached nodes. With three, one may fail and nobody notices.
# servers = ["127.0.0.1:11211"]

[session]
# idle_timeout = "20m"
# max_lifetime = "12h"

[cookie]
# Set this to false only for a site without TLS.
# secure = true
# To share the login between subdomains, add: domain = "example.com"

[accounts]
# Add people with `sessiongate user add NAME`.
# database = "sqlite:accounts.db"

# To let in the users of an htpasswd file too:
# [[users]]
# type = "htpasswd"
# file = "users.htpasswd"
# group_file = "groups"

# One section for each app, under the name that the web server's config gives it.
[app.wiki]
# Users ("ann"), groups ("@staff"), or "*" for anyone logged in.
allow = ["*"]
)";

void create_file(const std::string& path, std::string_view text, mode_t mode) {
  const UniqueFd file(check_syscall(
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), "cannot create " + path));
  if (write(file.get(), text.data(), text.size()) != std::ssize(text) || fsync(file.get()) != 0) {
    unlink(path.c_str());
    throw CommandFailed("cannot write " + path + "; is the disk full?");
  }
}

void run_init(const Arguments& arguments) {
  const std::filesystem::path directory = arguments.get_value("DIR");
  const std::string config = directory / "sessiongate.toml";
  const std::string key = directory / "sessiongate.key";
  for (const std::string& path : {config, key}) {
    if (std::filesystem::exists(std::filesystem::symlink_status(path))) {
      throw CommandFailed(path + " exists already; nothing was changed");
    }
  }
  std::filesystem::create_directories(directory);
  create_file(key, Keyring::generate_file(), 0600);
  create_file(config, kInitialConfig, 0640);  // May later contain a database password.
  fmt::print("Wrote {0} and {1}.\nNext: sessiongate -c {0} user add NAME\n", config, key);
}

void run_check(const Arguments& arguments) {
  const GateConfig config = GateConfig::load(arguments.config_path);
  const SessionStore sessions(config.store, SessionStore::MaintenanceMode::kInline);
  std::vector<std::string> errors = config.directory->check_sources();
  for (const auto& provider : config.providers) {
    if (const auto error = provider->validate_endpoints()) errors.push_back(*error);
  }
  if (!errors.empty()) throw ConfigError(join(errors, "\n"));
  try {
    for (const std::string& warning : find_rule_warnings(config)) {
      fmt::print(stderr, "warning: {}\n", warning);
    }
  } catch (const SourceDown& outage) {
    fmt::print(stderr, "warning: cannot look up the names in rules: {}\n", outage.what());
  }
  fmt::print("{} is valid.\n", arguments.config_path);
}

}  // namespace

Command make_init_command() {
  return {.name = "init",
          .help = "Write a commented config file and a new key file. Never overwrites.",
          .parameters = {{"DIR", Parameter::kRequired, "The directory to write them to"}},
          .run = run_init,
          .reads_config = false};
}

Command make_check_command() {
  return {"check", "Report every problem of the config and of the files it names.", {}, run_check};
}

}  // namespace sessiongate
