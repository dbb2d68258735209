#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "module/server/fastcgi/server_request.h"

namespace sessiongate {

class EventLoop;

// Serves FastCGI on the given listening sockets until it is destroyed.
class FastCgiServer {
 public:
  using HandlerFactory = std::function<std::unique_ptr<ServerRequestHandler>()>;

  // The caller must have blocked SIGPIPE and SIGTERM: libfcgi installs handlers for both.
  FastCgiServer(const std::vector<int>& listeners, unsigned thread_count,
                const HandlerFactory& make_handler);

  // Completes the requests in flight.
  ~FastCgiServer();

 private:
  std::vector<std::unique_ptr<EventLoop>> loops_;
};

}  // namespace sessiongate
