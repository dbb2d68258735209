#pragma once

#include <memory>

#include "module/authz/authz_request.h"
#include "module/runtime/runtime.h"
#include "module/runtime/thread_pools.h"

namespace sessiongate {

class LookupBatcher;

// Resolves the user of each authorization request of one event loop: from the near cache if
// possible, and on a thread pool otherwise.
class AuthzService {
 public:
  explicit AuthzService(ThreadPools& pools);

  void start_authorization(const std::shared_ptr<Runtime>& runtime, AuthzRequest& authz);

  // Submits the pending store lookups as one batch.
  void flush_lookups();

 private:
  void authorize_token(const std::shared_ptr<Runtime>& runtime, const AuthzRequest& authz,
                       const std::string& token);
  void handle_app_logout(const std::shared_ptr<Runtime>& runtime, const AuthzRequest& authz);

  ThreadPools& pools_;
  std::shared_ptr<LookupBatcher> batcher_;
};

}  // namespace sessiongate
