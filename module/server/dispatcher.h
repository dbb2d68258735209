#pragma once

#include <functional>
#include <memory>

#include "module/authz/authz_service.h"
#include "module/runtime/runtime.h"
#include "module/runtime/thread_pools.h"
#include "module/server/fastcgi/server_request.h"

namespace sessiongate {

// Dispatches one event loop's requests to the authorization service or the page router.
class Dispatcher final : public ServerRequestHandler {
 public:
  using RuntimeGetter = std::function<std::shared_ptr<Runtime>()>;

  Dispatcher(RuntimeGetter get_runtime, ThreadPools& pools)
      : get_runtime_(std::move(get_runtime)), pools_(pools), authz_service_(pools) {}

  void handle_request(ServerRequest& server_request) override;
  void finish_iteration() override;

 private:
  RuntimeGetter get_runtime_;
  ThreadPools& pools_;
  AuthzService authz_service_;
  std::shared_ptr<Runtime> runtime_;  // Held for one event loop iteration.
};

}  // namespace sessiongate
