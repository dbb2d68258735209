#pragma once

#include <memory>
#include <utility>

#include "lib/crypto/keyring.h"
#include "lib/session/session_store.h"
#include "module/accounts/spelling_cache.h"
#include "module/authn/api_token/token_authenticator.h"
#include "module/authn/throttle/throttle.h"
#include "module/config/gate_config.h"
#include "module/runtime/assertion.h"
#include "module/runtime/group_selector.h"

namespace sessiongate {

// The services built from one load of the config. A reload creates a new Runtime, and each request
// keeps the one that it started with. All members are thread-safe.
struct Runtime : std::enable_shared_from_this<Runtime> {
  explicit Runtime(GateConfig loaded) : config(std::move(loaded)) {}

  const GateConfig config;
  const Keyring keys = Keyring::load(config.store.key_file);
  SessionStore sessions{config.store, SessionStore::MaintenanceMode::kCaller};
  UserDirectory& directory = *config.directory;
  Throttle throttle{config.throttle, sessions, keys};
  TokenAuthenticator tokens{directory, sessions, keys};
  AssertionSigner assertions{keys};
  GroupSelector groups{config};
  SpellingCache name_cache{directory};
};

}  // namespace sessiongate
