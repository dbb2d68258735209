#pragma once

#include <string>
#include <utility>

#include "lib/session/session_store.h"
#include "sessiongate/store.h"

namespace sessiongate {

// Explicitly hidden: it would otherwise inherit the visibility of the exported Store.
struct [[gnu::visibility("hidden")]] Store::Impl {
  Impl(const Options& options, std::string file)
      : sessions(options, SessionStore::MaintenanceMode::kInline), config_file(std::move(file)) {}

  SessionStore sessions;
  std::string config_file;  // Absolute. Empty if the options came from code.
};

}  // namespace sessiongate
