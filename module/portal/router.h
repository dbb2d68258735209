#pragma once

#include <memory>

#include "module/runtime/runtime.h"
#include "module/runtime/thread_pools.h"
#include "module/server/fastcgi/server_request.h"

namespace sessiongate {

// Submits a page request to a thread pool, which sends the response. Does not block.
void serve_page(const std::shared_ptr<Runtime>& runtime, ThreadPools& pools,
                ServerRequest& server_request, const Request& request);

}  // namespace sessiongate
