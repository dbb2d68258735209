#pragma once

#include <memory>

#include "lib/memcached/resolver.h"
#include "lib/replication/node.h"

namespace sessiongate {

// Returns a NodeConnection backed by one libmemcached handle. `resolver` must outlive it.
[[nodiscard]] std::unique_ptr<NodeConnection> make_memcached_connection(Resolver& resolver);

}  // namespace sessiongate
