#pragma once

#include <memory>

#include "lib/memcached/address.h"
#include "lib/replication/node.h"

namespace sessiongate {

// Resolves the host name of `server`, but does not connect to it.
[[nodiscard]] std::shared_ptr<Node> make_memcached_node(const ServerAddress& server);

}  // namespace sessiongate
