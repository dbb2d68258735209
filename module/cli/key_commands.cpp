#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/base/unique_fd.h"
#include "module/authz/web_server_secret.h"
#include "module/cli/commands.h"
#include "module/cli/key_rotation/replace_file.h"
#include "module/cli/key_rotation/reseal.h"
#include "module/cli/report.h"
#include "module/config/gate_config.h"
#include "module/registry/instance_registry.h"

namespace sessiongate {
namespace {

constexpr int kMaxResealPasses = 5;
constexpr std::chrono::seconds kReloadTimeout{3};

// Two concurrent commands could each generate a different key with the same number. Locks the
// parent directory, because the file is replaced by rename.
UniqueFd lock_key_file(const std::string& path) {
  const std::string directory = std::filesystem::canonical(path).parent_path();
  UniqueFd lock(
      check_syscall(open(directory.c_str(), O_RDONLY | O_CLOEXEC), "cannot open " + directory));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    throw CommandFailed("another key command is running in " + directory);
  }
  return lock;
}

// Polls the registry until every gate reports `local_keys`, for at most kReloadTimeout. `systemctl
// reload` returns before the gate has reloaded and updated its entry.
InstanceRegistry wait_for_key_sync(const Options& options, const Keyring& keys,
                                   const std::string& local_keys) {
  const auto deadline = std::chrono::steady_clock::now() + kReloadTimeout;
  for (;;) {
    InstanceRegistry registry = InstanceRegistry::read(options, keys);
    const bool all_synchronized =
        std::ranges::count(registry.gates, local_keys, &InstanceInfo::keys) ==
        std::ssize(registry.gates);
    if (all_synchronized || std::chrono::steady_clock::now() > deadline) return registry;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

// Gates are compatible only if their key files differ by at most one rotation step.
void require_synchronized_keys(const Options& options, const Keyring& keys) {
  const std::string local_keys = InstanceInfo::describe_this_process(options, keys).keys;
  const InstanceRegistry registry = wait_for_key_sync(options, keys, local_keys);
  for (const InstanceRegistry::NodeState& node : registry.nodes) {
    if (node.is_responsive) continue;
    throw CommandFailed(fmt::format(
        "memcached {} does not respond; keys change only while every node is up", node.name));
  }
  if (registry.has_unknown_key) {
    throw CommandFailed(fmt::format(
        "a gate seals with a key that {} lacks; give every gate the newest key file, and reload it",
        options.key_file));
  }
  for (const InstanceInfo& gate : registry.gates) {
    if (gate.keys == local_keys) continue;
    throw CommandFailed(fmt::format(
        "the gate on {} has {}, but {} has {}; give every gate the newest key file, and reload it. "
        "A gate that has stopped counts for {} more seconds",
        gate.name, gate.keys, options.key_file, local_keys, kInstanceInfoTtl.count()));
  }
}

// Returns `new_text`, followed by each comment of `old_text` that it lacks.
std::string append_comments(std::string new_text, std::string_view old_text) {
  while (!old_text.empty()) {
    const std::string_view line = trim(take_until(old_text, '\n'));
    if (!line.contains('#')) continue;
    const std::string comment = std::string(line.substr(line.find('#'))) + '\n';
    if (!new_text.contains(comment)) new_text += comment;
  }
  return new_text;
}

void write_key_file(const Options& options, const Keyring& keys, std::string_view summary,
                    std::string_view next_command) {
  replace_file(options.key_file,
               append_comments(keys.serialize(), read_text_file(options.key_file)));
  fmt::print("{}\nNow copy {} to every host, reload every gate and restart every native handler.\n",
             summary, options.key_file);
  if (!next_command.empty()) fmt::print("Then run: sessiongate key {}\n", next_command);
}

void run_key_rotate(const Arguments& arguments) {
  const Options options = GateConfig::load(arguments.config_path).store;
  const UniqueFd lock = lock_key_file(options.key_file);
  const Keyring keys = Keyring::load(options.key_file);
  require_synchronized_keys(options, keys);
  const Keyring::Entry newest = keys.list_entries().back();
  if (newest.is_sealing_key) {
    write_key_file(
        options, keys.add_key(),
        fmt::format("Step 1 of 3: added key {}. It seals nothing yet.", newest.number + 1),
        "rotate");
  } else {
    write_key_file(options, keys.activate_newest_key(),
                   fmt::format("Step 2 of 3: key {} now seals.", newest.number), "retire");
  }
}

void run_key_retire(const Arguments& arguments) {
  const Options options = GateConfig::load(arguments.config_path).store;
  const UniqueFd lock = lock_key_file(options.key_file);
  const Keyring keys = Keyring::load(options.key_file);
  if (keys.list_entries().front().is_sealing_key) {
    throw CommandFailed("no key is older than the one that seals; run `sessiongate key rotate`");
  }
  require_synchronized_keys(options, keys);
  // A gate that has only just reloaded may still be writing with the old key.
  std::this_thread::sleep_for(2 * options.timeout);
  for (int pass = 1; reseal_records(options, keys) > 0; ++pass) {
    if (pass < kMaxResealPasses) continue;
    throw CommandFailed(
        "something still seals with an old key; restart every native handler with this key file");
  }
  write_key_file(options, keys.remove_old_keys(),
                 "Step 3 of 3: no record needs an old key any more, so they were removed.", "");
}

void run_key_list(const Arguments& arguments) {
  std::vector<std::vector<Cell>> rows;
  std::string state = "old";
  for (const Keyring::Entry& key :
       Keyring::load(GateConfig::load(arguments.config_path).store.key_file).list_entries()) {
    rows.push_back(
        {std::int64_t{key.number}, key.fingerprint, key.is_sealing_key ? "seals" : state});
    if (key.is_sealing_key) state = "new";
  }
  print_listing(arguments, {"key", "fingerprint", "state"}, rows);
}

void print_web_server_secret(const Arguments& arguments) {
  const Keyring keys = Keyring::load(GateConfig::load(arguments.config_path).store.key_file);
  fmt::print("{}\n", derive_web_server_secret(keys));
}

}  // namespace

Command make_key_commands() {
  return {.name = "key",
          .help = "Change the key that seals sessions, and log nobody out.",
          .subcommands = {
              {"rotate",
               "Add a new key or, once every gate has it, start to seal with it.",
               {},
               run_key_rotate},
              {"retire",
               "Move every record to the key that seals, and remove older keys.",
               {},
               run_key_retire},
              {"list",
               "List the keys of the key file, without their secrets.",
               {kJsonFlag},
               run_key_list},
              {"web-server-secret",
               "Print the secret that a web server needs for apps with a basic_password.",
               {},
               print_web_server_secret},
          }};
}

}  // namespace sessiongate
