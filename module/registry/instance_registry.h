#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "lib/replication/node.h"
#include "module/registry/instance_info.h"

// Each gate stores its InstanceInfo on every node, so that commands can list the running gates and
// their settings. Authorization does not depend on it.
namespace sessiongate {

// A stopped gate remains in the registry for this long.
inline constexpr std::chrono::seconds kInstanceInfoTtl{30};

struct InstanceRegistry {
  struct NodeState {
    std::string name;
    bool is_responsive = false;
    std::optional<NodeStatistics> statistics = {};
  };

  [[nodiscard]] static InstanceRegistry read(const Options& options, const Keyring& keys);

  std::vector<NodeState> nodes;
  std::vector<InstanceInfo> gates;
  bool has_unknown_key = false;     // A gate of this installation seals with a key not in `keys`.
  bool has_other_key_file = false;  // A gate's key file has a different `lasting` secret.
};

// Starts a thread that renews this process's registry entry. `options` and `keys` must outlive it.
[[nodiscard]] std::jthread start_registry_heartbeat(const Options& options, const Keyring& keys);

}  // namespace sessiongate
